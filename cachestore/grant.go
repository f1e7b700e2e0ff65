package cachestore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// MaxLoads bounds the keys that have a lock, a lapsed token or a back-off.
const MaxLoads = 500_000

var errTooManyLoads = fmt.Errorf("OVERLOADED locks have reached their limit of %d keys or a quarter of the memory", MaxLoads)

// grant tries to make this caller the one who loads. It leaves d as the answer
// for a caller who is not: the value if there is one to serve, else Retry.
func (l Loads) grant(key []byte, it *Item, ask *Ask, d *Decision) error {
	t := l.t
	load := l.of(key)
	holder := load.Holder(it.Kind != object.None, t.reached)
	inside := nests{t}.around(ask.Parent)
	if holder != nil && d.Status == Retry && slices.Contains(inside, guards.LoadID{Token: holder.Token, Key: t.Hash(key)}) {
		return ErrInsideItself
	}
	if holder != nil && holder.Call != "" && holder.Call == string(ask.Call) && !ask.NoGrant {
		d.setToken(holder.Token) // the same call, sent again
		return nil
	}
	early := d.Status == Hit
	budget := t.Guards().budget(key)
	budget.load.Call, budget.load.Inside = ask.batch(t.Rules()), inside
	by := budget.broken(load.HasFailed(), early) // the guard that turns the caller away
	var refusal error
	switch {
	case load.HasFailed() && !t.reached(load.Ends()):
		d.Cause, refusal = BackingOff, originDown(load.Message)
	case by != nil:
		d.Cause, refusal = Broken, originDown(breakerMessage(t.Rules(), by, load))
	case holder != nil:
		d.Cause, d.Holder, d.LockEnds = Locked, holder.Token, holder.Until
		if holder.Early {
			d.LockEnds = earlier(d.LockEnds, it.Deadline)
		}
	case !ask.NoGrant:
		by = budget.Full()
		refusal = l.grantIfRoom(load, &budget, by != nil, ask, d)
	}
	t.Guards().count(cmp.Or(by, t.Guards().Of(key)), d.Cause)
	if d.Status == Retry {
		return refusal
	}
	return nil
}

// grantIfRoom is grant for a key that is free to be loaded.
func (l Loads) grantIfRoom(load *loads.Load, budget *Budget, throttled bool, ask *Ask, d *Decision) error {
	switch {
	case throttled:
		d.Cause = Throttled
	case load == nil && l.full():
		d.Cause = Overloaded
		return errTooManyLoads
	case !l.t.Writable:
		d.Grantable = true
	default:
		d.setToken(l.lock(load, budget, ask, d.Status == Hit))
		d.Granted = true
	}
	return nil
}

func (d *Decision) setToken(token uint64) {
	d.Token = token
	if d.Status == Retry {
		d.Status = Load
	} else {
		d.Status = Refresh
	}
}

// lock gives a new token the key's lock, and then its place in the budget.
func (l Loads) lock(load *loads.Load, budget *Budget, ask *Ask, early bool) uint64 {
	t, key := l.t, budget.load.Key
	if load == nil {
		load = new(loads.Load)
	}
	token, until := t.NextToken(), t.Now+ask.Lock
	load.Lock(loads.Grant{Token: token, Call: string(ask.Call), Granted: t.Now, Until: until, Early: early, Plain: ask.plain})
	l.put(key, load)
	budget.Start(token, until)
	return token
}

func (l Loads) full() bool {
	s := l.t.store
	count, bytes := s.sum(loadSpace)
	_, nested := s.sum(nestSpace)
	limit := s.Settings.MaxMemory
	return count >= MaxLoads || limit != 0 && bytes+nested >= limit/4 || s.overCeiling()
}

// breakerMessage is for a caller whom g's breaker turns away from a load, which may
// be nil. A loader's message may hold private data, so only callers of its own key get it.
func breakerMessage(version rules.Version, g *guards.Guard, load *loads.Load) string {
	switch {
	case version < rules.V2:
		return g.BreakerMessage()
	case load != nil && load.Message != "":
		return load.Message
	}
	return fmt.Sprintf("loads under %q keep failing, so its breaker is open", g.Prefix)
}

func originDown(message string) error {
	return errors.New("ORIGINDOWN " + cmp.Or(message, "the last load failed"))
}
