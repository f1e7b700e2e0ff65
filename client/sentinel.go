package client

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A leaderFinder gets a go-redis failover client away from a node that has frozen.
//
// Such a client stays with one Sentinel, and leaves it only after an error that comes before
// the dial's deadline. With default timeouts a silent Sentinel uses that deadline up every
// time. If it is the frozen leader's own, the client never hears of the new leader.
type leaderFinder struct {
	opts *redis.Options

	searching sync.Mutex
	ended     time.Time // of the last search; guarded by searching
}

// noteFailure starts a search if a command that was sent at this time has met silence.
func (f *leaderFinder) noteFailure(sent time.Time, err error) {
	cause, ok := errors.AsType[net.Error](err)
	if !ok || !cause.Timeout() || f.opts.Addr != "FailoverClient" || !f.searching.TryLock() {
		return
	}
	go func() {
		defer f.searching.Unlock()
		if sent.After(f.ended) { // a search holds dials up, and so causes timeouts itself
			f.search()
			f.ended = time.Now()
		}
	}()
}

// search dials twice. The first dial fails at once, for a reason other than its deadline, so
// go-redis drops its Sentinel. The second asks all the Sentinels, and closes the pool's
// connections to any node but the leader.
func (f *leaderFinder) search() {
	ended, end := context.WithCancel(context.Background())
	end()
	for _, ctx := range []context.Context{silenced{ended}, context.Background()} {
		if conn, err := f.opts.Dialer(ctx, f.opts.Network, f.opts.Addr); err == nil {
			_ = conn.Close() // nothing was sent on it
		}
	}
}

var errSilent = errors.New("corral: the leader is silent, so all the Sentinels are asked again")

// silenced is a context that has ended, with an error that go-redis blames on the Sentinel.
type silenced struct{ context.Context }

func (silenced) Err() error { return errSilent }
