package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// An Option changes one call of Fetch or FetchMany.
type Option func(policy) policy

// StaleFor lets the value be served for d past its ttl, while one caller
// reloads it in the background. It overrides the guard's STALE.
func StaleFor(d time.Duration) Option {
	return func(p policy) policy {
		p.stale, p.hasStale = d, true
		return p
	}
}

// Jitter adds a random share of d to the ttl, so that keys which are loaded
// together do not expire together. It overrides the guard's JITTER.
func Jitter(d time.Duration) Option {
	return func(p policy) policy {
		p.jitter, p.hasJitter = d, true
		return p
	}
}

// Fresh waits for a load rather than take a stale value. It also skips the
// local cache, so the call sees every invalidation that ended before it began.
func Fresh() Option {
	return func(p policy) policy {
		p.fresh = true
		return p
	}
}

// A policy says how a value is read and kept.
type policy struct {
	ttl, stale, jitter         time.Duration
	hasStale, hasJitter, fresh bool
}

func newPolicy(ttl time.Duration, opts []Option) policy {
	p := policy{ttl: ttl}
	for _, opt := range opts {
		p = opt(p)
	}
	return p
}

// check refuses beforehand what the server would refuse only at the fill, when
// the origin has already done its work.
func (p policy) check() error {
	return errors.Join(
		checkDuration("ttl", p.ttl, time.Millisecond, maxDuration),
		checkDuration("StaleFor", p.stale, 0, maxDuration),
		checkDuration("Jitter", p.jitter, 0, maxDuration),
	)
}

// rows are the values that the origin has, by key.
type rows = map[string]string

// A request is what is needed to serve a caller, who may leave meanwhile.
type request struct {
	policy
	ctx  context.Context // the caller's values, without its cancellation
	load func(ctx context.Context, keys []string) (rows, error)
}

func newRequest(ctx context.Context, p policy, load func(context.Context, []string) (rows, error)) (request, error) {
	return request{p, context.WithoutCancel(ctx), load}, cmp.Or(p.check(), ctx.Err())
}

// pauses spaces the questions of a caller who is told to RETRY.
type pauses struct{ last time.Duration }

// next grows from 20 to 200 ms, less a random share that spreads a herd out.
func (p *pauses) next() time.Duration {
	p.last = min(max(2*p.last, 20*time.Millisecond), 200*time.Millisecond)
	return p.last - rand.N(p.last/4)
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
