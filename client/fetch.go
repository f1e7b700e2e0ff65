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
func (c *Client) Fetch(ctx context.Context, key string, ttl time.Duration,
	load func(context.Context) (string, error), opts ...Option,
) (string, error) {
	p := newPolicy(ttl, opts)
	if !p.fresh {
		if value, ok := c.local.Get(key); ok {
			return value, nil
		}
	}
	return c.fetchRemote(ctx, key, p, load)
}

func (c *Client) fetchRemote(ctx context.Context, key string, p policy, load func(context.Context) (string, error)) (string, error) {
	req, err := newRequest(ctx, p, func(ctx context.Context, _ []string) (rows, error) {
		value, err := load(ctx)
		return rows{key: value}, err
	})
	if err != nil {
		return "", err
	}
	group, f := c.flights.join(key, req)
	if f != nil && !c.spawn(func() { c.serveFlight(f) }) {
		c.serveFlight(f) // closed: this only tells the callers so
	}
	return group.wait(ctx)
}

// serveFlight serves a flight's callers until none is left.
func (c *Client) serveFlight(f *flight) {
	var pause pauses
	for c.flights.includeOrEnd(f) {
		if c.life.Err() != nil {
			f.deliver("", ErrClosed)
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
			if c.fallback.admit(c.life, pause.next()) {
				c.flights.include(f)
				found, err := c.loadUnlocked(req, []string{f.key})
				f.deliver(pick(found, f.key, err))
			}
		default:
			pause = pauses{}
			c.act(f, req, a)
		}
	}
}

// act does what the server's answer calls for.
func (c *Client) act(f *flight, req request, a answer) {
	switch a.status {
	case hit:
		f.deliver(a.value, nil)
		c.local.Watch(f.key)
	case absent:
		f.deliver("", ErrNotFound)
	case stale:
		f.deliver(a.value, nil)
	case refresh:
		f.deliver(a.value, nil)
		c.refresh(req, []grant{{f.key, a.token}})
	case load:
		c.loadForFlight(f, req, []grant{{f.key, a.token}})
	case failed:
		f.deliver("", a.err)
	}
}

// loadForFlight loads the key and fills it. Whoever came before the load began
// can have its value in any case. Whoever came during the load may know of a
// newer row; only a fill that the server accepts proves that there was none.
// Otherwise those callers go on waiting, and the flight asks again.
func (c *Client) loadForFlight(f *flight, req request, grants []grant) {
	c.flights.include(f)
	served := len(f.included)
	found, err := c.loadLocked(req, grants)
	c.flights.include(f)
	if err != nil || c.fill(req, grants, found) {
		served = len(f.included)
	}
	value, err := pick(found, f.key, err)
	f.deliverFirst(served, value, err)
}

// pick takes one key's result from a load's.
func pick(found rows, key string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	if value, ok := found[key]; ok {
		return value, nil
	}
	return "", ErrNotFound
}
