package client

import (
	"context"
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

// admit waits a while for a place, which loadUnlocked gives back. A caller who
// gets none asks the server again, so a queue drains as soon as that is back.
func (f *fallback) admit(ctx context.Context, patience time.Duration) bool {
	select {
	case f.running <- struct{}{}:
		return true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

// loadUnlocked loads keys for a caller who was admitted. A load that outlives
// its timeout keeps its place: the origin is still working on it.
func (c *Client) loadUnlocked(req request, keys []string) (rows, error) {
	report, err := c.fallback.breaker.Allow()
	if err != nil {
		c.fallback.running.release()
		return nil, fmt.Errorf("%w, and the server is unreachable: %w", ErrOriginDown, err)
	}
	found, err := c.run(req, keys, c.fallback.running.release)
	report(err)
	return found, err
}
