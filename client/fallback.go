package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sony/gobreaker/v2"
)

// newBreaker returns a breaker that opens after five failures in a row, and
// then lets one probe through each second.
func newBreaker(changed func(name string, from, to gobreaker.State)) *gobreaker.TwoStepCircuitBreaker[struct{}] {
	return gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:       time.Second,
		ReadyToTrip:   func(n gobreaker.Counts) bool { return n.ConsecutiveFailures >= 5 },
		OnStateChange: changed,
	})
}

// fallback stands in for the server's locks, budgets and back-off while the
// server is unreachable, so that a dead cache does not kill the database.
type fallback struct {
	running slots
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
}

func newFallback(limit int) *fallback {
	return &fallback{running: make(slots, limit), breaker: newBreaker(nil)}
}

// admit waits a while for a place: a free one, or that of the load which the caller is
// inside. It returns where it has taken one, for loadUnlocked to give back. A caller who
// gets nil asks the server again, so a queue drains as soon as that is back.
func (f *fallback) admit(ctx context.Context, req request, patience time.Duration) slots {
	var outer slots
	if req.nested() {
		outer = req.outer.load.place
	}
	select {
	case f.running <- struct{}{}:
		return f.running
	case outer <- struct{}{}:
		return outer
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return nil
}

// allow asks the breaker for a load, and returns where to report its outcome.
func (f *fallback) allow(req request) (report func(error), err error) {
	report, err = f.breaker.Allow()
	if req.nested() && errors.Is(err, gobreaker.ErrTooManyRequests) {
		// The outer load may be the one probe, which could never succeed without this one.
		return func(error) {}, nil
	}
	return report, err
}

// loadUnlocked is run for a caller who was admitted. A load that outlives its
// timeout keeps its place: the origin is still working on it.
func (c *Client) loadUnlocked(req request, keys []string, place slots) (map[string]result, error) {
	report, err := c.fallback.allow(req)
	if err != nil {
		place.release()
		err = fmt.Errorf("%w, and the server is unreachable: %w", ErrOriginDown, err)
		return c.newLoading(req, keys, nil).end(nil, err), err
	}
	loaded, err := c.run(req, keys, nil, place.release)
	if c.isFailure(err) {
		report(err)
	} else {
		report(nil)
	}
	markUnproven(loaded, keys...)
	return loaded, err
}
