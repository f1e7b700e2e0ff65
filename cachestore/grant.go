package cachestore

import (
	"cmp"
	"errors"
	"fmt"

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
	load, g := l.of(key), t.Guards().Of(key)
	holder := load.Holder(it.Kind != object.None, t.reached)
	if holder != nil && holder.Call != "" && holder.Call == string(ask.Call) && !ask.NoGrant {
		d.setToken(holder.Token) // the same call, sent again
		return nil
	}
	early := d.Status == Hit
	var refusal error
	switch {
	case load.HasFailed() && !t.reached(load.Ends()):
		d.Cause, refusal = BackingOff, originDown(load.Message)
	case g != nil && (g.BreakerRefuses(t.Now, load.HasFailed()) || g.Open() && early):
		// An early refresh may be ignored, so it makes no probe.
		d.Cause, refusal = Broken, originDown(breakerMessage(t.Rules(), g, load))
	case holder != nil:
		d.Cause, d.Holder, d.LockEnds = Locked, holder.Token, holder.Until
		if holder.Early {
			d.LockEnds = earlier(d.LockEnds, it.Deadline)
		}
	case ask.NoGrant:
	case g != nil && g.Full(t.Now, t.Work):
		d.Cause = Throttled
	case load == nil && l.full():
		d.Cause, refusal = Overloaded, errTooManyLoads
	case !t.Writable:
		d.Grantable = true
	default:
		d.setToken(l.lock(key, load, g, ask, early))
		d.Granted = true
	}
	t.Guards().count(g, d.Cause)
	if d.Status == Retry {
		return refusal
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

// lock gives a new token the key's lock, and then a place under its guard, which may be nil.
func (l Loads) lock(key []byte, load *loads.Load, g *guards.Guard, ask *Ask, early bool) uint64 {
	t := l.t
	if load == nil {
		load = new(loads.Load)
	}
	token, until := t.NextToken(), t.Now+ask.Lock
	load.Lock(loads.Grant{Token: token, Call: string(ask.Call), Granted: t.Now, Until: until, Early: early, Plain: ask.plain})
	l.put(key, load)
	if g != nil {
		t.Guards().edit(g, func() { g.Start(guards.LoadID{Token: token, Key: t.Hash(key)}, t.Now, until) })
	}
	return token
}

func (l Loads) full() bool {
	s := l.t.store
	count, bytes := s.sum(loadSpace)
	limit := s.Settings.MaxMemory
	return count >= MaxLoads || limit != 0 && bytes >= limit/4 || s.overCeiling()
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
