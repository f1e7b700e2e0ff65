package pubsub

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/signal"
)

// A wire carries the polls of two censuses, unless it is cut or the call is unknown.
type wire struct {
	cut, unknown atomic.Bool
	lateEvery    atomic.Int64 // one answer in so many comes too late
	largest      atomic.Int64 // the bytes of names in an update
}

func (w *wire) connect(t *testing.T) (a, b *Census) {
	a, b = new(Census), new(Census)
	go a.Follow(t.Context(), "b", w.caller("a", b))
	go b.Follow(t.Context(), "a", w.caller("b", a))
	time.Sleep(time.Second)
	return a, b
}

func (w *wire) caller(from string, to *Census) Ask {
	var calls int64
	return func(ctx context.Context, poll Poll, update *Update) error {
		if w.unknown.Load() {
			return errors.New("rpc: can't find method")
		}
		poll.From = from
		err := to.Answer(ctx, poll, update)
		calls++
		if every := w.lateEvery.Load(); w.cut.Load() || every > 0 && calls%every == 0 {
			<-ctx.Done()
		}
		size := 0
		for _, count := range update.Counts {
			size += len(count.Name)
		}
		if int64(size) > w.largest.Load() {
			w.largest.Store(int64(size))
		}
		return errors.Join(err, ctx.Err())
	}
}

func TestASilentMemberDropsOutWithinTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w wire
		a, b := w.connect(t)
		b.Set(Channel, "news", 2)
		b.AwaitShared()
		require.Equal(t, 2, a.ReceiversElsewhere(Channel, []byte("news")))

		w.cut.Store(true)
		b.Set(Pattern, "n*", 1) // this update is lost
		time.Sleep(2 * time.Second)
		require.Zero(t, a.ReceiversElsewhere(Channel, []byte("news")))

		w.cut.Store(false)
		time.Sleep(2 * time.Second)
		require.Equal(t, 3, a.ReceiversElsewhere(Channel, []byte("news")))
	})
}

func TestAMemberThatDoesNotKnowTheCallDelaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w wire
		w.unknown.Store(true)
		a, _ := w.connect(t)
		began := time.Now()
		a.Set(Channel, "news", 1)
		a.AwaitShared()
		a.AwaitCopies()
		require.Equal(t, 1, a.Count(Channel, []byte("news")))
		require.Zero(t, time.Since(began))
	})
}

func TestUpdatesAndBacklogsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w wire
		a, b := w.connect(t)
		w.cut.Store(true)
		for i := range 3 * maxGone {
			b.Set(Channel, fmt.Sprint(i), 1)
			b.Set(Channel, fmt.Sprint(i), 0)
		}
		b.edit(func() { require.LessOrEqual(t, len(b.members["a"].feed.pending), maxGone) })

		for i := range 2000 {
			b.Set(Channel, fmt.Sprint(strings.Repeat("c", 1000), i), 1)
		}
		w.cut.Store(false)
		time.Sleep(2 * time.Second)
		require.Len(t, a.Names(Channel), 2000)
		require.Less(t, w.largest.Load(), int64(maxUpdate+2000))
	})
}

func TestALongCopyOutlastsLateAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w wire
		a, b := w.connect(t)
		w.cut.Store(true)
		w.lateEvery.Store(3)
		time.Sleep(2 * time.Second)
		const channels = 10 * maxUpdate / 1000
		for i := range channels {
			b.Set(Channel, fmt.Sprint(strings.Repeat("c", 1000), i), 1)
		}
		w.cut.Store(false)
		most := 0
		for range 200 {
			time.Sleep(pollTime / 2)
			most = max(most, len(a.Names(Channel)))
		}
		require.Equal(t, channels, most)
	})
}

func TestARestartedMembersOldCountsAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var old, restarted, a Census
		var running atomic.Pointer[Census]
		go old.Follow(t.Context(), "a", unreachable)
		go restarted.Follow(t.Context(), "a", unreachable)
		old.Set(Channel, "old", 1)
		restarted.Set(Channel, "new", 1)
		running.Store(&old)
		go a.Follow(t.Context(), "b", func(ctx context.Context, poll Poll, update *Update) error {
			return new(wire).caller("a", running.Load())(ctx, poll, update)
		})
		time.Sleep(time.Second)
		require.Equal(t, []string{"old"}, a.Names(Channel))
		running.Store(&restarted)
		time.Sleep(time.Second)
		require.Equal(t, []string{"new"}, a.Names(Channel))
	})
}

// slowly delays each of a caller's polls on its way.
func slowly(delay time.Duration, ask Ask) Ask {
	return func(ctx context.Context, poll Poll, update *Update) error {
		signal.Sleep(ctx, delay)
		return ask(ctx, poll, update)
	}
}

func unreachable(context.Context, Poll, *Update) error { return errStranger }

func TestANodeHasStartedOnceItCountsTheOthersSubscribers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var late, running Census
		running.Set(Channel, "news", 1)
		go running.Follow(t.Context(), "late", unreachable)
		go late.Follow(t.Context(), "running", slowly(time.Second, new(wire).caller("late", &running)))
		go late.Follow(t.Context(), "down", unreachable)
		synctest.Wait()
		for !late.HasStarted() {
			time.Sleep(time.Millisecond)
		}
		require.Equal(t, 1, late.ReceiversElsewhere(Channel, []byte("news")))

		go late.Follow(t.Context(), "new", slowly(time.Second, unreachable))
		synctest.Wait()
		require.True(t, late.HasStarted(), "a new member does not take the others out of service")
	})
}

func TestAConfirmationWaitsForAMemberThatPollsThoughACallToItFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b Census
		go b.Follow(t.Context(), "a", unreachable)
		synctest.Wait()
		go a.Follow(t.Context(), "b", slowly(10*time.Millisecond, new(wire).caller("a", &b)))
		for subscribers := range 100 {
			time.Sleep(5 * time.Millisecond)
			b.Set(Channel, "news", subscribers)
			b.AwaitShared()
			require.Equal(t, subscribers, a.ReceiversElsewhere(Channel, []byte("news")))
		}
	})
}
