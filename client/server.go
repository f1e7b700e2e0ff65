package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"
)

const (
	// maxParked is the size of the pool for waits. Further keys are polled.
	maxParked = 8
	// parkTime bounds one wait, and so how long a wait outlives its callers.
	parkTime = time.Second
	// maxPipeline bounds a pipeline: go-redis writes all of one before it reads.
	maxPipeline = 1000
	// maxAbsent bounds how long "no such row" is remembered.
	maxAbsent = time.Minute
	// maxPrefixTime bounds the wait for a command that visits every key.
	maxPrefixTime = 10 * time.Minute
)

// A grant is the right to load one key.
type grant struct{ key, token string }

// server speaks Corral's commands.
type server struct {
	rdb *redis.Client
	// Waits have their own pool: in rdb's they would starve the very fills
	// that they wait for.
	waits  *redis.Client
	parked slots
	// breaker spares callers the timeouts of a server that is known to be away.
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	finder  leaderFinder
	timeout time.Duration
	lock    string

	name  string
	calls atomic.Uint64
}

func newServer(rdb *redis.Client, opts Options) *server {
	waits := sideOptions(rdb, opts.ReplyTimeout+parkTime)
	waits.PoolSize = maxParked
	return &server{
		rdb:    rdb.WithTimeout(opts.ReplyTimeout),
		waits:  redis.NewClient(&waits),
		parked: make(slots, maxParked),
		breaker: newBreaker(func(_ string, from, to gobreaker.State) {
			if from == gobreaker.StateClosed {
				opts.Logger.Warn("corral: the server is unreachable; loading from the origin, a few at a time")
			} else if to == gobreaker.StateClosed {
				opts.Logger.Info("corral: the server is reachable again")
			}
		}),
		finder:  leaderFinder{opts: rdb.Options()},
		timeout: opts.ReplyTimeout,
		lock:    millis(opts.LockTime),
		name:    rand.Text()[:16],
	}
}

func (s *server) close() { _ = s.waits.Close() } // it fails only when closed twice

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) + "ms" }

// send runs n commands, in pipelines of a bounded length. Once one shows that the
// server is away, the rest get its error without being sent.
func (s *server) send(ctx context.Context, n int, args func(i int) []any) []*redis.Cmd {
	cmds := make([]*redis.Cmd, n)
	for i := range cmds {
		cmds[i] = redis.NewCmd(ctx, args(i)...)
	}
	var err error
	for chunk := range slices.Chunk(cmds, maxPipeline) {
		if isUnreachable(err) {
			for _, cmd := range chunk {
				cmd.SetErr(err)
			}
			continue
		}
		sent := time.Now()
		err = s.process(ctx, chunk)
		if err != nil && ctx.Err() == nil {
			s.finder.noteFailure(sent, err)
		}
	}
	return cmds
}

func (s *server) process(ctx context.Context, cmds []*redis.Cmd) error {
	// go-redis's read timeout ends one attempt; this deadline ends its resends.
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if len(cmds) == 1 {
		return s.rdb.Process(ctx, cmds[0])
	}
	_, err := s.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, cmd := range cmds {
			_ = pipe.Process(ctx, cmd) // only queues
		}
		return nil
	})
	return err
}

// isUnreachable tells a server that cannot serve from one that refuses: a wrong
// password or type is the caller's to see, not to be hidden by the fallback.
func isUnreachable(err error) bool {
	if err == nil || errors.Is(err, redis.ErrClosed) {
		return false
	}
	if _, replied := errors.AsType[redis.Error](err); !replied {
		return true
	}
	return slices.ContainsFunc([]string{"CLUSTERDOWN", "UNCERTAIN", "LOADING", "max number of clients"},
		func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// fill stores what a load found, and marks the other granted keys absent. Each
// reply is 1 if the server took it.
func (s *server) fill(req request, grants []grant, loaded map[string]result) []*redis.Cmd {
	return s.send(req.ctx, len(grants), func(i int) []any {
		g := grants[i]
		r := loaded[g.key]
		args := []any{"FILLABSENT", g.key, g.token, millis(min(req.ttl, maxAbsent))}
		if r.err == nil {
			args = append([]any{"FILL", g.key, g.token, r.value}, req.aging()...)
		}
		for _, tag := range r.tags {
			args = append(args, "TAG", tag)
		}
		return args
	})
}

// do runs commands, and returns the first error.
func (s *server) do(ctx context.Context, cmds ...[]any) error {
	for _, cmd := range s.send(ctx, len(cmds), func(i int) []any { return cmds[i] }) {
		if err := cmd.Err(); err != nil {
			return describe(cmd.Args(), err)
		}
	}
	return nil
}

// each is do with one command for each key.
func (s *server) each(ctx context.Context, command string, keys []string) error {
	cmds := make([][]any, len(keys))
	for i, key := range keys {
		cmds[i] = []any{command, key}
	}
	return s.do(ctx, cmds...)
}

// describe adds to an error the name of its command, and any first argument.
func describe(args []any, err error) error {
	if len(args) == 1 {
		return fmt.Errorf("corral: %s: %w", args[0], err)
	}
	return fmt.Errorf("corral: %s %q: %w", args[0], args[1], err)
}

// count sends a command that can take long, and returns its reply. It has a connection
// of its own, because closing that is the only way to interrupt go-redis's read.
func (s *server) count(ctx context.Context, args ...any) (int64, error) {
	opts := sideOptions(s.rdb, s.timeout)
	side := redis.NewClient(&opts)
	defer side.Close()
	defer context.AfterFunc(ctx, func() { side.Close() })()
	var n int64
	err := side.Ping(ctx).Err() // a server that is away shows within the usual time
	if err == nil {
		n, err = side.WithTimeout(maxPrefixTime).Do(ctx, args...).Int64()
	}
	if err != nil {
		return 0, describe(args, cmp.Or(context.Cause(ctx), err))
	}
	return n, nil
}

// unlock gives locks back. If it fails, they end by themselves.
func (s *server) unlock(ctx context.Context, grants []grant, outcome ...any) {
	s.send(ctx, len(grants), func(i int) []any {
		return append([]any{"UNLOCK", grants[i].key, grants[i].token}, outcome...)
	})
}

// extend renews locks. A lost one needs no handling: its fill will tell.
func (s *server) extend(ctx context.Context, grants []grant) {
	s.send(ctx, len(grants), func(i int) []any {
		return []any{"EXTENDLOCK", grants[i].key, grants[i].token, s.lock}
	})
}
