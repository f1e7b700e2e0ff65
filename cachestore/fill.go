package cachestore

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

const (
	// Forever is the stale window of a value that is never dropped.
	Forever = table.Forever

	invalidWindow = 10_000 // for an invalidated value that has no window
	autoWindow    = 60_000
	minLead       = 100
)

// Aging says how a value ages after its ttl. What is not set falls to a default.
type Aging struct {
	HasStale, HasJitter bool
	Stale               int64
	Jitter              int64 // a time, or
	JitterPPM           int64 // parts per million of the ttl
}

// or fills in what a does not set.
func (a Aging) or(defaults Aging) Aging {
	if !a.HasStale {
		a.HasStale, a.Stale = defaults.HasStale, defaults.Stale
	}
	if !a.HasJitter {
		a.HasJitter, a.Jitter, a.JitterPPM = defaults.HasJitter, defaults.Jitter, defaults.JitterPPM
	}
	return a
}

func staleFor(window int64) Aging { return Aging{HasStale: true, Stale: window} }

func (t *Txn) guardAging(key []byte) Aging {
	if g := t.GuardOf(key); g != nil {
		return g.Aging
	}
	return Aging{}
}

// timed makes an item that is fresh for ttl, plus its jitter, and then stale.
func (t *Txn) timed(value []byte, ttl int64, a Aging) Item {
	it := Item{Kind: object.String, Flags: table.Timed, Value: value, FreshUntil: t.Now + ttl, Window: a.Stale}
	if jitter := a.Jitter + ttl*a.JitterPPM/1e6; jitter > 0 {
		it.FreshUntil += t.Rand.Int64N(jitter + 1)
	}
	if it.Window != Forever {
		it.Deadline = it.FreshUntil + it.Window
	}
	return it
}

// SetLogical stores a value that turns stale after ttl.
func (t *Txn) SetLogical(key, value []byte, ttl int64, a Aging) {
	it := t.timed(value, ttl, a.or(t.guardAging(key)).or(staleFor(Forever)))
	t.PutAsIs(key, &it, "set")
}

// MaxDuration is the longest ttl, stale window or jitter: ten years.
const MaxDuration = 3653 * 24 * 3600 * 1000

// AutoAge gives a plain SET's item the aging of its guard, if that has AUTO.
func (t *Txn) AutoAge(key []byte, it *Item) {
	g, ttl := t.GuardOf(key), it.Deadline-t.Now
	if g == nil || !g.Auto || ttl > MaxDuration || g.HasAbsentAs && g.AbsentAs == string(it.Value) {
		return
	}
	*it = t.timed(it.Value, ttl, g.or(staleFor(autoWindow)))
	it.Flags |= table.Auto
}

// spend uses up a token to fill key. Older tokens go with it, since what they
// loaded is older. A newer token's lock stands.
func (t *Txn) spend(key []byte, token uint64) (g grant, ok bool) {
	t.report(key, token, succeeded, nil)
	l := t.loadOf(key)
	if l == nil {
		return g, false
	}
	i := l.find(token, t.Now)
	if i < 0 {
		return g, false
	}
	// A lock that has ended with the last value must not return with the next.
	if t.holder(l, t.has(values, key)) == nil {
		l.grants[len(l.grants)-1].locks = false
	}
	g = l.grants[i]
	l.grants, l.backoff = slices.Delete(l.grants, 0, i+1), backoff{}
	t.putLoad(key, l)
	return g, true
}

// Fill stores a loaded value, and reports whether it was accepted. A value that
// was loaded before an invalidation is not, but is kept as stale: it is better
// than none, and a key that is invalidated all the time would get no other.
func (t *Txn) Fill(key []byte, token uint64, value []byte, ttl int64, a Aging) bool {
	g, ok := t.spend(key, token)
	if !ok {
		return false
	}
	if old, _ := t.Get(key); old.Window != 0 {
		a = a.or(staleFor(old.Window))
	}
	it := t.timed(value, ttl, a.or(t.guardAging(key)))
	it.Lead = min(max(2*(t.Now-g.granted), minLead), ttl/5)
	if g.tainted {
		it.Deadline = 0
		t.spoil(&it)
	}
	t.dropMarker(key)
	t.put(key, &it, "set")
	return !g.tainted
}

// FillAbsent records that the origin does not have key.
func (t *Txn) FillAbsent(key []byte, token uint64, ttl int64) bool {
	if g, ok := t.spend(key, token); !ok || g.tainted {
		return false
	}
	t.store.drop(t.index, values, key, "del")
	// With no memory to spare, the marker lasts just long enough for the waiters.
	if !t.Fits(len(key)) {
		ttl = 1
	}
	t.db.tables[markers].Put(key, &Item{Kind: object.String, Deadline: t.Now + ttl})
	t.store.changes.add(t.index, key, object.None, AbsenceEvent)
	return true
}

// Unlock gives a token up, and reports whether it held the lock. With failed,
// the key backs off.
func (t *Txn) Unlock(key []byte, token uint64, failed bool, message []byte) bool {
	result := abandoned
	if failed {
		result = faulted
	}
	t.report(key, token, result, message)
	if !t.CanFill(key, token) {
		return false
	}
	l := t.loadOf(key)
	holder := t.holder(l, t.has(values, key))
	released := holder != nil && holder.token == token
	i := l.find(token, t.Now)
	if l.grants = slices.Delete(l.grants, i, i+1); failed {
		l.fail(t.Now, maxBackoff, message)
	}
	t.putLoad(key, l)
	return released
}

// ExtendLock makes token's lock end after duration, if it still stands.
func (t *Txn) ExtendLock(key []byte, token uint64, duration int64) bool {
	l := t.loadOf(key)
	holder := t.holder(l, t.has(values, key))
	if holder == nil || holder.token != token {
		return false
	}
	until := t.Now + duration
	holder.until, holder.early = until, false // this caller is plainly at work
	t.putLoad(key, l)
	if g := t.GuardOf(key); g != nil {
		t.editGuard(g, func() { g.extend(token, until) })
	}
	return true
}

// Invalidate turns key's string stale and taints its tokens, and reports whether
// it held a value. A running load keeps its lock.
func (t *Txn) Invalidate(key []byte) bool {
	if l := t.loadOf(key); l != nil {
		for i := range l.grants {
			l.grants[i].tainted = true
		}
	}
	t.dropMarker(key)
	it, held := t.Get(key)
	if held {
		it.Flags = t.flagsFor(&it, it.IsCopy())
		t.spoil(&it)
		t.Work(len(it.Value) / rules.BytesStored)
		t.put(key, &it, "invalidate")
	} else {
		t.store.changes.add(t.index, key, object.None, AbsenceEvent)
	}
	return held
}

// spoil makes it stale from now on, without putting off its deadline.
func (t *Txn) spoil(it *Item) {
	it.Flags, it.FreshUntil, it.Lead = it.Flags|table.Timed, earlier(it.FreshUntil, t.Now), 0
	switch it.Window {
	case Forever:
	case 0:
		it.Deadline = earlier(it.Deadline, t.Now+invalidWindow)
	default:
		it.Deadline = earlier(it.Deadline, t.Now+it.Window)
	}
}
