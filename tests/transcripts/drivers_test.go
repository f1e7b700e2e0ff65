package transcripts

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server"
)

// drivers start a server in each of the ways that must behave alike, and return
// the address to call.
func drivers() map[string]func(*testing.T, *clock) string {
	return map[string]func(*testing.T, *clock) string{
		"memory":   startInMemory,
		"raft":     startOnRaft,
		"follower": startAsFollower,
	}
}

func startInMemory(t *testing.T, clock *clock) string {
	state := newMachine(t)
	driver := machine.NewDirect(state, machine.DirectOptions{Now: clock.now})
	t.Cleanup(func() { require.NoError(t, driver.Close()) })
	return serve(t, state, driver, clock)
}

func newMachine(t *testing.T) *machine.Machine {
	state := machine.New(machine.Options{MaxMemory: 256 << 20, Log: testLog(t)})
	t.Cleanup(state.Close)
	return state
}

func testLog(t *testing.T) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
}

func serve(t *testing.T, state *machine.Machine, backend server.Backend, clock *clock) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	srv := server.New(state, backend, server.Config{
		MaxClients: 1000, MaxWaiters: 1000, Log: testLog(t),
		Clock: func(time.Time) time.Time { return clock.now() },
	})
	go srv.Serve(ln)
	t.Cleanup(func() { srv.Shutdown(context.Background()) })
	return ln.Addr().String()
}

// A clock stands still until it is advanced.
type clock struct{ micros atomic.Int64 }

func newClock() *clock {
	c := new(clock)
	c.micros.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	return c
}

func (c *clock) now() time.Time { return time.UnixMicro(c.micros.Load()) }

func (c *clock) advance(d time.Duration) { c.micros.Add(d.Microseconds()) }
