package client_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

func TestMain(m *testing.M) {
	// go-redis goes on probing a dead address for a second after it is closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

type loader = func(context.Context) (string, error)

var errOrigin = errors.New("the database is on fire")

func startNode(t *testing.T) (*harness.Node, *harness.Conn) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true})
	return node, node.Dial()
}

// connect returns a Client that a slow machine does not make time out.
func connect(t *testing.T, rdb *redis.Client, opts client.Options) *client.Client {
	opts.ReplyTimeout = cmp.Or(opts.ReplyTimeout, harness.Patience)
	opts.LockTime = cmp.Or(opts.LockTime, harness.Patience)
	opts.Logger = slog.New(slog.DiscardHandler)
	c, err := client.New(rdb, opts)
	require.NoError(t, err)
	t.Cleanup(func() {
		c.Close()
		rdb.Close()
	})
	return c
}

func returns(value string, err error) loader {
	return func(context.Context) (string, error) { return value, err }
}

func never(t *testing.T) loader {
	return func(context.Context) (string, error) {
		t.Error("the origin was asked")
		return "", errOrigin
	}
}

func expectFetch(t *testing.T, c *client.Client, key string, load loader, want string, opts ...client.Option) {
	t.Helper()
	got, err := c.Fetch(t.Context(), key, time.Hour, load, opts...)
	assert.NoError(t, err)
	assert.Equal(t, want, got)
}

// A gate holds loads until the test opens it.
type gate struct {
	entered atomic.Int64
	opened  chan struct{}
}

func newGate() *gate { return &gate{opened: make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) then(value string, err error) loader {
	return func(ctx context.Context) (string, error) {
		g.entered.Add(1)
		select {
		case <-g.opened:
			return value, err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func (g *gate) await(t *testing.T, loads int64) { awaitEqual(t, "loads", loads, g.entered.Load) }

func awaitEqual[T comparable](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		if got := get(); got != want {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
}

// waiting is a context that tells when Fetch has joined a flight, which is the
// first time that it looks at Done.
type waiting struct {
	context.Context
	once   sync.Once
	joined chan struct{}
}

func (w *waiting) Done() <-chan struct{} {
	w.once.Do(func() { close(w.joined) })
	return w.Context.Done()
}

// begin starts a Fetch and returns once it waits. The result gives its outcome.
func begin(ctx context.Context, c *client.Client, key string, load loader) func() string {
	w := &waiting{Context: ctx, joined: make(chan struct{})}
	outcome := make(chan string, 1)
	go func() {
		value, err := c.Fetch(w, key, time.Hour, load)
		if err != nil {
			value = "error: " + err.Error()
		}
		outcome <- value
	}()
	<-w.joined
	return func() string { return <-outcome }
}

// A tap sees each command that was sent alone, after its reply has come.
type tap func(cmd redis.Cmder)

func (tap) DialHook(next redis.DialHook) redis.DialHook { return next }

func (tap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook { return next }

func (f tap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		defer f(cmd)
		return next(ctx, cmd)
	}
}

func countAsks(rdb *redis.Client) *atomic.Int64 {
	var asks atomic.Int64
	rdb.AddHook(tap(func(cmd redis.Cmder) {
		if cmd.Name() == "getorlock" {
			asks.Add(1)
		}
	}))
	return &asks
}
