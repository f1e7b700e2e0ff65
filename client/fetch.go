package client

import (
	"context"
	"time"
)

// Fetch returns key's value, [ErrNotFound], or another error. If the value must
// be loaded, one caller among all processes runs its load, and the value is
// fresh for ttl. Fetch waits for that until ctx ends.
//
// load works for every caller of the key, and may run in the background after
// Fetch has returned. Its context has ctx's values, but ends only at
// [Options.LoadTimeout] or Close. It must not use anything that ends with the
// caller's request, such as a transaction.
//
// A fetch that is given a loader's context is inside that load. It is [Fresh],
// it can borrow the outer load's place in a guard's budget, and it passes its
// value's tags to the outer value.
func (c *Client) Fetch(ctx context.Context, key string, ttl time.Duration,
	load func(context.Context) (string, error), opts ...Option,
) (string, error) {
	key = c.prefix.add(key)
	p := newPolicy(ttl, opts)
	if !p.fresh && scopeOf(ctx).load == nil {
		if value, ok := c.local.Get(key); ok {
			return value, nil
		}
	}
	return c.fetchRemote(ctx, key, p, load)
}

func (c *Client) fetchRemote(ctx context.Context, key string, p policy, load func(context.Context) (string, error)) (string, error) {
	req, err := c.newRequest(ctx, p, func(ctx context.Context, _ []string) (rows, error) {
		value, err := load(ctx)
		return rows{key: value}, err
	})
	if err != nil {
		return "", err
	}
	if err := c.waits.enter(req.outer.load, key); err != nil {
		return "", err
	}
	defer c.waits.leave(req.outer.load, key)
	group, f := c.flights.join(key, req)
	if f != nil && !c.spawn(func() { c.serveFlight(f) }) {
		c.serveFlight(f) // closed: this only tells the callers so
	}
	r := group.wait(ctx)
	req.outer.add(r.basis)
	return r.value, r.err
}

// serveFlight serves a flight's callers until none is left.
func (c *Client) serveFlight(f *flight) {
	var pause pauses
	for c.flights.includeOrEnd(f) {
		if c.life.Err() != nil {
			f.deliver(result{err: ErrClosed})
			continue
		}
		req, began := f.included[0].request, time.Now()
		a := c.server.ask(req, f.key)[0]
		if a.status == retry {
			c.flights.include(f)
			a = c.server.park(req, f.key)
		}
		switch a.status {
		case retry:
			sleep(c.life, pause.next()-time.Since(began))
		case unreachable:
			if place := c.fallback.admit(c.life, req, pause.next()); place != nil {
				c.flights.include(f)
				loaded, _ := c.loadUnlocked(req, []string{f.key}, place) // the result has the error too
				f.deliver(loaded[f.key])
			}
		default:
			pause = pauses{}
			c.act(f, req, a)
		}
	}
}

// act does what the server's answer calls for.
func (c *Client) act(f *flight, req request, a answer) {
	if a.status == load {
		c.loadForFlight(f, req, []grant{{f.key, a.token}})
		return
	}
	f.deliver(a.result)
	switch a.status {
	case hit:
		c.local.Watch(f.key)
	case refresh:
		c.refresh(req, []grant{{f.key, a.token}})
	}
}

// loadForFlight loads the key and fills it. Whoever came before the load began
// can have its value in any case. Whoever came during the load may know of a
// newer row; only a fill that the server accepts proves that there was none.
// Otherwise those callers go on waiting, and the flight asks again.
func (c *Client) loadForFlight(f *flight, req request, grants []grant) {
	c.flights.include(f)
	served := len(f.included)
	loaded, err := c.loadLocked(req, grants)
	c.flights.include(f)
	if err == nil {
		c.fill(req, grants, loaded)
	}
	if c.isFailure(err) || err == nil && !loaded[f.key].unproven {
		served = len(f.included)
	}
	f.deliverFirst(served, loaded[f.key])
}
