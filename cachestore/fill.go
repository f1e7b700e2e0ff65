package cachestore

import (
	"cmp"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
)

const (
	invalidWindow = 10_000 // for an invalidated value that has no window
	minLead       = 100
)

// spend uses up a token to fill key. This is where a stale fill is refused: a write since the
// grant has fenced the token or one of the tags, or a newer load has filled the key. The guard
// is told either way.
func (l Loads) spend(key []byte, token uint64, tagNames [][]byte) (g loads.Grant, ok bool) {
	l.t.Guards().finish(key, token, guards.Succeeded, nil)
	load := l.of(key)
	if !load.CanFill(token, l.t.Now) {
		return g, false
	}
	g = load.Spend(token, l.holder(key, load) != nil)
	l.put(key, load)
	effect := l.t.Tags().since(token, tagNames)
	g.Invalidated = g.Invalidated || effect == tags.Invalidate
	return g, effect != tags.Delete
}

// Fill stores a loaded value, and reports whether it was accepted. A value that
// was loaded before an invalidation is not, but is kept as stale: it is better
// than none, and a key that is invalidated all the time would get no other.
func (l Loads) Fill(key []byte, token uint64, value []byte, ttl int64, a loads.Aging, tagNames [][]byte) bool {
	t := l.t
	g, ok := l.spend(key, token, tagNames)
	if !ok {
		return false
	}
	if old, _ := t.Get(key); old.Window != 0 {
		a = a.OrStale(old.Window)
	}
	it := a.Or(t.Guards().aging(key)).NewItem(value, t.Now, ttl, t.Rand)
	it.Lead = min(max(2*(t.Now-g.Granted), minLead), ttl/5)
	if g.Invalidated {
		if t.Rules() == rules.V1 { // where it may outlast the ttl that it was given
			it.Deadline = 0
		}
		makeStale(&it, t.Now)
	}
	t.db.tables[markerSpace].Delete(key)
	it.Label = t.Tags().label(tagNames)
	t.put(key, &it, SetEvent)
	return !g.Invalidated
}

// FillAbsent records that the origin does not have key.
func (l Loads) FillAbsent(key []byte, token uint64, ttl int64, tagNames [][]byte) bool {
	t := l.t
	g, ok := l.spend(key, token, tagNames)
	if !ok || g.Invalidated {
		return false
	}
	t.store.drop(t.index, valueSpace, key, DelEvent)
	t.Claims().forget(key)
	// With no memory to spare, the marker lasts just long enough for the waiters.
	if !t.Fits(len(key) + tags.Size(tagNames)) {
		ttl = 1
	}
	t.db.tables[markerSpace].Put(key, &Item{Kind: object.String, Deadline: t.Now + ttl, Label: t.Tags().label(tagNames)})
	t.notify(key, AbsenceEvent)
	return true
}

// Unlock gives a token up, and reports whether it held the lock. With failed,
// the key backs off.
func (l Loads) Unlock(key []byte, token uint64, failed bool, message []byte) bool {
	outcome := guards.Abandoned
	if failed {
		outcome = guards.Failed
	}
	l.t.Guards().finish(key, token, outcome, message)
	load := l.of(key)
	if !load.CanFill(token, l.t.Now) {
		return false
	}
	holder := l.holder(key, load)
	heldLock := holder != nil && holder.Token == token
	load.Release(token, l.t.Now, failed, message)
	l.put(key, load)
	return heldLock
}

// ExtendLock makes token's lock end after duration, if it still holds it.
func (l Loads) ExtendLock(key []byte, token uint64, duration int64) bool {
	t := l.t
	load := l.of(key)
	holder := l.holder(key, load)
	if holder == nil || holder.Token != token {
		return false
	}
	until := t.Now + duration
	holder.Until, holder.Early = until, false // this caller has not ignored its refresh
	l.put(key, load)
	budget := t.Guards().budget(key)
	budget.extend(token, until)
	return true
}

// SetLogical stores a value that turns stale after ttl.
func (l Loads) SetLogical(key, value []byte, ttl int64, a loads.Aging, tagNames [][]byte) {
	t := l.t
	it := a.Or(t.Guards().aging(key)).OrStale(loads.Forever).NewItem(value, t.Now, ttl, t.Rand)
	t.PutAsIs(key, &it, tagNames, SetEvent)
}

// Invalidate makes key's string stale, and also what its tokens are loading. It reports whether
// the key held a value. A running load keeps its lock.
func (l Loads) Invalidate(key []byte) bool {
	t := l.t
	l.invalidate(key)
	t.Claims().release(key)
	t.db.tables[markerSpace].Delete(key)
	it, held := t.Get(key)
	if held {
		it.Flags = t.flagsFor(&it, it.IsCopy())
		makeStale(&it, t.Now)
		t.Work(len(it.Value) / rules.BytesStored)
		t.put(key, &it, InvalidateEvent)
	} else {
		t.notify(key, AbsenceEvent)
	}
	return held
}

// makeStale makes an item stale from now on, without putting off its deadline.
func makeStale(it *Item, now int64) {
	it.Flags, it.FreshUntil, it.Lead = it.Flags|table.Timed, earlier(it.FreshUntil, now), 0
	if it.Window != loads.Forever {
		it.Deadline = earlier(it.Deadline, now+cmp.Or(it.Window, invalidWindow))
	}
}

// earlier returns the earlier of two deadlines, of which 0 is never.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
