package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"
)

// run calls the request's load, and returns a result for each key. An error is
// every key's.
func (c *Client) run(req request, keys []string, grants []grant, ended func()) (map[string]result, error) {
	l := c.newLoading(req, keys, grants)
	c.waits.start(l)
	defer c.waits.stop(l)
	found, err := c.call(scope{l, &l.shared}.attach(req.ctx), req, keys, func() {
		l.place <- struct{}{} // a load that has borrowed the place may still be running
		ended()
	})
	return l.end(found, err), err
}

// call gives up on a load at the timeout, even if it ignores its context. ended
// is called when the load has really returned.
func (c *Client) call(ctx context.Context, req request, keys []string, ended func()) (rows, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.LoadTimeout)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	var found rows
	done := make(chan error, 1)
	go func() {
		err := errors.New("corral: the load ended its goroutine")
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("corral: the load panicked: %v", p)
				c.opts.Logger.Error("corral: a load panicked", "panic", p, "stack", string(debug.Stack()))
			}
			done <- err
			ended()
		}()
		found, err = req.load(ctx, keys)
	}()

	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = fmt.Errorf("corral: the load took over %v: %w", c.opts.LoadTimeout, ctx.Err())
	}
	switch {
	case err == nil:
		return found, nil
	case errors.Is(err, ErrNotFound):
		return nil, nil
	case c.life.Err() != nil:
		return nil, ErrClosed
	}
	return nil, err
}

// loadLocked loads the granted keys, holding their locks meanwhile. It reports
// a failure to the server; on success the caller must fill.
func (c *Client) loadLocked(req request, grants []grant) (map[string]result, error) {
	keys := make([]string, len(grants))
	for i, g := range grants {
		keys[i] = g.key
	}
	holding, stop := context.WithCancel(req.ctx)
	c.spawn(func() { c.hold(holding, grants) })
	loaded, err := c.run(req, keys, grants, func() {})
	stop()
	switch {
	case c.isFailure(err):
		c.server.unlock(req.ctx, grants, "FAILED", typeOfCause(err))
	case err != nil:
		c.server.unlock(req.ctx, grants)
	}
	return loaded, err
}

// isFailure reports whether a load's error counts against the origin.
func (c *Client) isFailure(err error) bool {
	return err != nil && !errors.Is(err, ErrClosed) && !c.opts.IsOrdinary(err)
}

// typeOfCause is all that other processes are told of an error. Its text may hold a row, or
// a password.
func typeOfCause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Sprintf("%T", err)
}

// hold extends locks until ctx ends, often enough that one miss does no harm.
func (c *Client) hold(ctx context.Context, grants []grant) {
	tick := time.NewTicker(c.opts.LockTime / 3)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			c.server.extend(ctx, grants)
		case <-ctx.Done():
			return
		}
	}
}

// fill hands in what was loaded, and marks as unproven what the server does not take.
// Where it cannot (memory is full, a value is too large), the lock must not be left standing.
//
// A value with an unproven part must not become fresh. Its key is invalidated first, so
// the server keeps it only as stale: readers have an answer, and one of them reloads it.
func (c *Client) fill(req request, grants []grant, loaded map[string]result) {
	var doubted []string
	for key, r := range loaded {
		if r.unproven {
			doubted = append(doubted, key)
		}
	}
	var stuck []grant
	cause := c.server.each(req.ctx, "INVALIDATE", doubted)
	if cause != nil {
		stuck = grants
		markUnproven(loaded, slices.Collect(maps.Keys(loaded))...)
	} else {
		for i, reply := range c.server.fill(req, grants, loaded) {
			stored, err := reply.Bool()
			if !stored {
				markUnproven(loaded, grants[i].key)
			}
			if err != nil {
				stuck, cause = append(stuck, grants[i]), err
			}
		}
	}
	if cause != nil {
		c.opts.Logger.Warn("corral: a loaded value was not stored", "keys", len(stuck), "error", cause)
		c.spawn(func() { c.server.unlock(req.ctx, stuck) }) // the callers have waited long enough
	}
}

func markUnproven(loaded map[string]result, keys ...string) {
	for _, key := range keys {
		r := loaded[key]
		r.unproven = true
		loaded[key] = r
	}
}

// refresh reloads keys in the background. Nothing else slows a caller who gets
// its value at once, so without the limit one loop over stale keys would start
// a query for each. Past it the locks go back, and a later caller gets them.
func (c *Client) refresh(req request, grants []grant) {
	if c.refreshes.tryTake() {
		if c.spawn(func() {
			defer c.refreshes.release()
			if _, err := c.loadAndFill(req, grants); err != nil && !errors.Is(err, ErrClosed) {
				c.opts.Logger.Warn("corral: a background refresh failed", "keys", len(grants), "error", err)
			}
		}) {
			return
		}
		c.refreshes.release()
	}
	c.server.unlock(req.ctx, grants)
}

func (c *Client) loadAndFill(req request, grants []grant) (map[string]result, error) {
	loaded, err := c.loadLocked(req, grants)
	if err == nil {
		c.fill(req, grants, loaded)
	}
	return loaded, err
}
