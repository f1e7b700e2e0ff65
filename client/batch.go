package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// errVague stands in for an ErrNotFound that does not say which key it means. To
// mark them all absent would hide the rows that exist from every process.
var errVague = errors.New("corral: the load of a batch returned ErrNotFound; it must leave out the keys that have no row")

// FetchMany is Fetch for several keys. The result lacks the keys that have no
// row, and is nil after any error.
//
// load is called once, with all the keys that this caller must load, and leaves
// out those that have no row. It is called again only for keys whose turn comes
// later, because another loader gave up or a guard's budget was spent. The
// keys of one call take one place in that budget.
func (c *Client) FetchMany(ctx context.Context, keys []string, ttl time.Duration,
	load func(ctx context.Context, keys []string) (map[string]string, error), opts ...Option,
) (map[string]string, error) {
	req, err := c.newRequest(ctx, newPolicy(ttl, opts), func(ctx context.Context, keys []string) (rows, error) {
		found, err := load(ctx, mapKeys(keys, c.prefix.remove))
		if len(keys) > 1 && errors.Is(err, ErrNotFound) {
			err = errVague
		}
		return c.prefix.mapRows(found, c.prefix.add), err
	})
	if err != nil {
		return nil, err
	}
	keys = mapKeys(keys, c.prefix.add)
	b := &batch{Client: c, req: req, found: make(rows, len(keys))}
	b.takeLocal(keys)
	if len(b.missing) == 0 {
		return c.prefix.mapRows(b.found, c.prefix.remove), nil
	}
	if err := c.waits.enter(req.outer.load, keys...); err != nil {
		return nil, err
	}
	defer c.waits.leave(req.outer.load, keys...)
	// Other callers may be waiting for the keys that this one is granted, so its
	// cancellation ends the batch only between rounds.
	done := make(chan error, 1)
	if !c.spawn(func() { done <- b.run(ctx) }) {
		return nil, ErrClosed
	}
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return c.prefix.mapRows(b.found, c.prefix.remove), nil
}

// A batch is one call of FetchMany.
type batch struct {
	*Client
	req     request
	missing []string
	found   rows
	pause   pauses
}

func (b *batch) takeLocal(keys []string) {
	seen := make(map[string]bool, len(keys))
	for _, key := range keys {
		if seen[key] {
			continue
		}
		seen[key] = true
		if value, ok := b.local.Get(key); ok && !b.req.fresh {
			b.found[key] = value
		} else {
			b.missing = append(b.missing, key)
		}
	}
}

func (b *batch) run(ctx context.Context) error {
	for len(b.missing) > 0 {
		if err := cmp.Or(ctx.Err(), context.Cause(b.life)); err != nil {
			return err
		}
		if err := b.round(); err != nil {
			return err
		}
	}
	return nil
}

// round asks for the missing keys, and fills those that it is granted before it
// waits for the others. Two batches that each waited first, holding what the
// other needs, would stall until their locks ran out.
func (b *batch) round() error {
	var (
		grants       []grant
		wanted, rest []string // to be loaded now; to be asked for again
		alone        []string // those for which the server is unreachable
		refusal      error
	)
	for i, a := range b.server.ask(b.req, b.missing...) {
		key := b.missing[i]
		if a.token != "" {
			grants = append(grants, grant{key, a.token})
		}
		switch a.status {
		case hit:
			b.keep(key, a.result)
			b.local.Watch(key)
		case stale, refresh, absent:
			b.keep(key, a.result)
		case load:
			wanted = append(wanted, key)
		case retry:
			rest = append(rest, key)
		case unreachable:
			alone = append(alone, key)
		case failed:
			refusal = cmp.Or(refusal, a.err)
		}
	}
	if err := cmp.Or(refusal, b.loadGranted(grants, wanted)); err != nil {
		return err
	}
	b.missing = slices.Concat(rest, alone)
	switch {
	case len(alone) > 0:
		if place := b.fallback.admit(b.life, b.req, b.pause.next()); place != nil {
			b.missing = rest
			loaded, err := b.loadUnlocked(b.req, alone, place)
			b.keepAll(alone, loaded)
			return err
		}
	case len(rest) > 0 && len(wanted) == 0:
		sleep(b.life, b.pause.next())
	}
	return nil
}

// loadGranted loads the wanted keys. Keys that only need a refresh ride along
// in the same origin call, or go to the background if there is none.
func (b *batch) loadGranted(grants []grant, wanted []string) error {
	if len(wanted) == 0 {
		if len(grants) > 0 {
			b.refresh(b.req, grants)
		}
		return nil
	}
	loaded, err := b.loadAndFill(b.req, grants)
	b.keepAll(wanted, loaded)
	return err
}

func (b *batch) keepAll(keys []string, loaded map[string]result) {
	for _, key := range keys {
		b.keep(key, loaded[key])
	}
}

// keep takes a key's result, for the caller and for the value that it may be loading.
func (b *batch) keep(key string, r result) {
	b.req.outer.add(r.basis)
	if r.err == nil {
		b.found[key] = r.value
	}
}
