package cachestore

import (
	"errors"
	"fmt"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// MaxLoads bounds the keys that have a lock, a lapsed token or a back-off.
const MaxLoads = 500_000

var (
	// ErrWrongType is Redis's error for a key of another kind.
	ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")

	errTooManyLoads = fmt.Errorf("OVERLOADED locks have reached their limit of %d keys or a quarter of the memory", MaxLoads)
)

// Acquire makes GETORLOCK's decision. Outside a log entry it only says where it could
// grant a lock, so that a herd costs one entry.
func (t *Txn) Acquire(key []byte, ask *Ask, d *Decision) error {
	var it Item
	held := t.find(values, key, &it, t.Local)
	if held && it.Kind != object.String {
		return ErrWrongType
	}
	d.Value = it.Value
	switch {
	case !held:
	case it.Flags&table.Timed == 0 || t.Now < it.FreshUntil-it.Lead:
		return nil
	case !t.passed(it.FreshUntil):
		return t.reload(key, &it, ask, d)
	case !ask.Fresh:
		d.Status = Stale
		return t.reload(key, &it, ask, d)
	}

	d.Status, d.Value = Retry, nil
	s := t.Absence(key)
	if s.Cause == NoCause && ask.Filter != nil {
		filter, ok := t.Get(ask.Filter)
		if ok && filter.Kind != object.Filter {
			return ErrWrongType
		}
		s = t.consult(ask.Filter, filter.Object, ask.Item)
	}
	if d.Cause, d.Passed = s.Cause, s.passed; d.Cause != NoCause {
		d.Status = Absent
		return nil
	}
	return t.reload(key, &it, ask, d)
}

// Absence says why a key that holds nothing is known not to exist, if it is.
func (t *Txn) Absence(key []byte) Screening {
	if t.has(markers, key) {
		return Screening{Cause: Marked}
	}
	g := t.GuardOf(key)
	if g == nil {
		return Screening{}
	}
	s := t.screen(&g.Rule, key)
	g.Tally.count(t, s.Cause)
	return s
}

// reload tries to make this caller the one who loads. It leaves d as the answer
// for a caller who is not: the value if there is one to serve, else Retry.
func (t *Txn) reload(key []byte, it *Item, ask *Ask, d *Decision) error {
	l, g := t.loadOf(key), t.GuardOf(key)
	holder := t.holder(l, it.Kind != object.None)
	if holder != nil && holder.call != "" && holder.call == string(ask.Call) && !ask.NoGrant {
		d.grant(holder.token)
		return nil
	}
	var trouble error
	switch {
	case l != nil && l.failed != 0 && !t.passed(l.ends()):
		d.Cause, trouble = BackingOff, originDown(l.message)
	case g != nil && (g.refusesProbe(t.Now, l != nil && l.failed != 0) || g.Open() && d.Status == Hit):
		// An early refresh may be ignored, so it makes no probe.
		d.Cause, trouble = Broken, originDown(t.breakerMessage(g, l))
	case holder != nil:
		d.Cause, d.Holder, d.LockEnds = Locked, holder.token, holder.until
		if holder.early && it.Deadline != 0 {
			d.LockEnds = min(d.LockEnds, it.Deadline)
		}
	case ask.NoGrant:
	case g != nil && g.spent(t):
		d.Cause = Throttled
	case l == nil && t.store.loadsFull():
		d.Cause, trouble = Overloaded, errTooManyLoads
	case !t.Writable:
		d.Grantable = true
	default:
		d.grant(t.lock(key, l, g, ask, d.Status == Hit))
		d.Granted = true
	}
	if g != nil {
		g.Tally.count(t, d.Cause)
	}
	if d.Status == Retry {
		return trouble
	}
	return nil
}

func (d *Decision) grant(token uint64) {
	if d.Token = token; d.Status == Retry {
		d.Status = Load
	} else {
		d.Status = Refresh
	}
}

func (t *Txn) lock(key []byte, l *load, g *Guard, ask *Ask, early bool) uint64 {
	if l == nil {
		l = new(load)
	}
	token, until := t.NextToken(), t.Now+ask.Lock
	l.add(grant{token: token, call: string(ask.Call), granted: t.Now, until: until, locks: true, early: early, plain: ask.plain})
	t.putLoad(key, l)
	if g != nil {
		t.editGuard(g, func() { g.start(t.Now, place{token, t.keyHash(key), until}) })
	}
	return token
}

func (s *Store) loadsFull() bool {
	count, bytes := s.sum(loads)
	limit := s.Settings.MaxMemory
	return count >= MaxLoads || limit != 0 && bytes >= limit/4 || s.overCeiling()
}

// breakerMessage is for a caller whom g's breaker turns away from the load l, which may
// be nil. A loader's message may hold private data, so only callers of its own key get it.
func (t *Txn) breakerMessage(g *Guard, l *load) string {
	switch {
	case t.Rules() < rules.V2:
		return g.breaker.message
	case l != nil && l.message != "":
		return l.message
	}
	return fmt.Sprintf("loads under %q keep failing, so its breaker is open", g.Prefix)
}

func originDown(message string) error {
	if message == "" {
		message = "the last load failed"
	}
	return errors.New("ORIGINDOWN " + message)
}

// AutoReload decides a plain GET of a value that is AutoStale. Once per lock time
// that is Refresh: the caller should get null, so that it reloads the value.
func (t *Txn) AutoReload(key []byte, it *Item) Decision {
	d := Decision{Status: Stale}
	_ = t.reload(key, it, &Ask{Lock: DefaultLock, plain: true}, &d) // it fails only with no value to serve
	return d
}

// AutoStale reports whether a value is past the ttl that a plain SET gave it, and
// is only held because a guard has AUTO.
func (t *Txn) AutoStale(it *Item) bool { return it.Flags&table.Auto != 0 && t.passed(it.FreshUntil) }

// A Sight is what Peek sees.
type Sight struct {
	Status     Status
	Value      []byte
	FreshUntil int64 // 0 where there is no such time
}

// Peek looks at key without locking it.
func (t *Txn) Peek(key []byte) (Sight, error) {
	it, held := t.Get(key)
	switch {
	case held && it.Kind != object.String:
		return Sight{}, ErrWrongType
	case held && it.Flags&table.Timed != 0 && t.passed(it.FreshUntil):
		return Sight{Stale, it.Value, it.FreshUntil}, nil
	case held:
		return Sight{Hit, it.Value, earlier(it.FreshUntil, it.Deadline)}, nil
	case t.has(markers, key):
		return Sight{Status: Absent}, nil
	case t.holder(t.loadOf(key), false) != nil:
		return Sight{Status: Loading}, nil
	}
	if g := t.GuardOf(key); g != nil && t.screen(&g.Rule, key).Cause != NoCause {
		return Sight{Status: Absent}, nil
	}
	return Sight{Status: Miss}, nil
}

// earlier returns the earlier of two deadlines, of which 0 is never.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
