package client

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"
)

// Forever is a ttl, or a [StaleFor], that never ends. Such a value stays until it is
// deleted, invalidated or evicted.
const Forever time.Duration = math.MaxInt64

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
// A fetch inside a loader is always Fresh.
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
	tags                       []string
	uncached                   bool // go to the origin as if the server were unreachable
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
		checkLifetime("ttl", p.ttl, time.Millisecond),
		checkLifetime("StaleFor", p.stale, 0),
		checkDuration("Jitter", p.jitter, 0, maxDuration),
		checkTags(p.tags),
	)
}

func checkLifetime(name string, d, least time.Duration) error {
	if d == Forever {
		return nil
	}
	return checkDuration(name, d, least, maxDuration)
}

// aging returns the arguments of FILL that say how long the value is kept.
func (p policy) aging() []any {
	args := []any{lifetime(p.ttl)}
	if p.hasStale {
		args = append(args, "STALE", lifetime(p.stale))
	}
	if p.hasJitter {
		args = append(args, "JITTER", millis(p.jitter))
	}
	return args
}

func lifetime(d time.Duration) string {
	if d == Forever {
		return "FOREVER"
	}
	return millis(d)
}

// rows are the values that the origin has, by key.
type rows = map[string]string

// A request is what is needed to serve a caller, who may leave meanwhile.
type request struct {
	policy
	ctx   context.Context // the caller's values, without its cancellation
	load  func(ctx context.Context, keys []string) (rows, error)
	outer scope // of the loader that the caller is, if any
}

// newRequest also passes the caller's tags to the outer value. They go there in any
// case, since a row that a filter rules out has no marker to carry them.
func (c *Client) newRequest(ctx context.Context, p policy, load func(context.Context, []string) (rows, error)) (request, error) {
	p.tags = mapKeys(p.tags, c.prefix.add)
	req := request{p, context.WithoutCancel(ctx), load, scopeOf(ctx)}
	req.fresh = req.fresh || req.nested()
	req.outer.add(basis{tags: p.tags})
	return req, cmp.Or(p.check(), ctx.Err())
}

func (r request) nested() bool { return r.outer.load != nil }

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
