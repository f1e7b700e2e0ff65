package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
)

// GETORLOCK's statuses, and two for when it gave none.
const (
	hit         = "HIT"
	stale       = "STALE"
	refresh     = "REFRESH"
	load        = "LOAD"
	retry       = "RETRY"
	absent      = "ABSENT"
	failed      = "failed"      // the caller gets the error
	unreachable = "unreachable" // the caller goes to the origin by itself
)

// An answer is GETORLOCK's reply for one key.
type answer struct {
	status, value, token string
	err                  error
}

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
		timeout: opts.ReplyTimeout,
		lock:    millis(opts.LockTime),
		name:    rand.Text()[:16],
	}
}

func (s *server) close() { _ = s.waits.Close() } // it fails only when closed twice

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) + "ms" }

// send runs n commands, in pipelines if there are several. Once a pipeline
// shows that the server is away, the rest get its error without being sent.
func (s *server) send(ctx context.Context, n int, args func(i int) []any) []*redis.Cmd {
	cmds := make([]*redis.Cmd, n)
	for i := range cmds {
		cmds[i] = redis.NewCmd(ctx, args(i)...)
	}
	var err error
	for chunk := range slices.Chunk(cmds, maxPipeline) {
		if !isUnreachable(err) {
			err = s.process(ctx, chunk)
			continue
		}
		for _, cmd := range chunk {
			cmd.SetErr(err)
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

// question builds a GETORLOCK. Its ID makes go-redis's resend of a lost reply
// get the same token, instead of waiting for its own lock.
func (s *server) question(key string, p policy) []any {
	id := s.name + strconv.FormatUint(s.calls.Add(1), 36)
	args := append(make([]any, 0, 9), "GETORLOCK", key, "LOCK", s.lock, "ID", id)
	if p.fresh {
		args = append(args, "FRESH")
	}
	return args
}

// ask sends GETORLOCK for each key, without waiting.
func (s *server) ask(req request, keys ...string) []answer {
	answers := make([]answer, len(keys))
	report, err := s.breaker.Allow()
	if err != nil {
		for i := range answers {
			answers[i].status = unreachable
		}
		return answers
	}
	for i, cmd := range s.send(req.ctx, len(keys), func(i int) []any { return s.question(keys[i], req.policy) }) {
		answers[i] = parseAnswer(keys[i], cmd)
		if isUnreachable(cmd.Err()) {
			err = cmd.Err()
		}
	}
	report(err)
	return answers
}

// park waits at the server for another process's load. It is only a quicker
// kind of pause, so when its pool is full or broken it just says RETRY.
func (s *server) park(req request, key string) answer {
	if !s.parked.tryTake() {
		return answer{status: retry}
	}
	defer s.parked.release()
	cmd := s.waits.Do(req.ctx, append(s.question(key, req.policy), "WAIT", millis(parkTime))...)
	if cmd.Err() != nil {
		return answer{status: retry}
	}
	return parseAnswer(key, cmd)
}

func parseAnswer(key string, cmd *redis.Cmd) answer {
	reply, err := cmd.Slice()
	switch {
	case err == nil && len(reply) == 3:
		var a answer
		a.status, _ = reply[0].(string)
		a.value, _ = reply[1].(string)
		a.token, _ = reply[2].(string)
		if slices.Contains([]string{hit, stale, refresh, load, retry, absent}, a.status) {
			return a
		}
		err = fmt.Errorf("unknown status %q", a.status)
	case err == nil:
		err = fmt.Errorf("a reply of %d elements", len(reply))
	case isUnreachable(err), redis.HasErrorPrefix(err, "OOM"):
		return answer{status: unreachable}
	case redis.HasErrorPrefix(err, "OVERLOADED"):
		return answer{status: retry}
	case redis.HasErrorPrefix(err, "ORIGINDOWN"):
		return answer{status: failed, err: fmt.Errorf("%w:%s", ErrOriginDown, strings.TrimPrefix(err.Error(), "ORIGINDOWN"))}
	}
	return answer{status: failed, err: fmt.Errorf("corral: GETORLOCK %q: %w", key, err)}
}

// fill stores what a load found, and marks the other granted keys absent. Each
// reply is 1 if the server took it.
func (s *server) fill(req request, grants []grant, found rows) []*redis.Cmd {
	return s.send(req.ctx, len(grants), func(i int) []any {
		g := grants[i]
		value, ok := found[g.key]
		if !ok {
			return []any{"FILLABSENT", g.key, g.token, millis(min(req.ttl, maxAbsent))}
		}
		args := []any{"FILL", g.key, g.token, value, millis(req.ttl)}
		if req.hasStale {
			args = append(args, "STALE", millis(req.stale))
		}
		if req.hasJitter {
			args = append(args, "JITTER", millis(req.jitter))
		}
		return args
	})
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
