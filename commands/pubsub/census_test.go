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
)

// A wire carries the polls of two censuses, unless it is cut or the call is unknown.
type wire struct {
	cut, unknown atomic.Bool
	largest      atomic.Int64 // the bytes of names in an update
}

func (w *wire) connect(t *testing.T) (a, b *Census) {
	a, b = new(Census), new(Census)
	go a.Follow(t.Context(), "b", w.caller("a", b))
	go b.Follow(t.Context(), "a", w.caller("b", a))
	time.Sleep(time.Second)
	return a, b
}

func (w *wire) caller(from string, to *Census) func(context.Context, uint64, *Update) error {
	return func(ctx context.Context, copyID uint64, update *Update) error {
		if w.unknown.Load() {
			return errors.New("rpc: can't find method")
		}
		err := to.Answer(ctx, Poll{from, copyID}, update)
		if w.cut.Load() {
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
