package raftstore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/signal"
)

// post submits a write that arrived some time ago, and returns where its outcome comes.
func post(t *testing.T, o *outbox, result *machine.Result, age time.Duration) <-chan error {
	queued := func() int {
		o.mu.Lock()
		defer o.mu.Unlock()
		return len(o.queue)
	}
	before, done := queued(), make(chan error, 1)
	go func() { done <- o.submit(machine.Write{Payload: []byte("w"), Result: result}, time.Now().Add(-age)) }()
	waitFor(t, "the write to be queued", func() bool { return queued() > before })
	return done
}

func TestErrorsSayWhetherAWriteMayHaveHappened(t *testing.T) {
	for name, c := range map[string]struct {
		history func(*outbox)
		want    error
	}{
		"never sent":           {func(*outbox) {}, commands.ErrClusterDown},
		"refused":              {func(o *outbox) { o.recall(o.next(0)) }, commands.ErrClusterDown},
		"sent":                 {func(o *outbox) { o.next(0) }, commands.ErrUncertain},
		"sent, then refused":   {func(o *outbox) { o.next(0); o.recall(o.next(0)) }, commands.ErrUncertain},
		"inside of a snapshot": {func(o *outbox) { o.overtaken(o.next(0).seq); require.Nil(t, o.next(0)) }, commands.ErrUncertain},
	} {
		o := newOutbox(signal.NewBell())
		done := post(t, o, nil, 0)
		c.history(o)
		o.close()
		require.ErrorIs(t, <-done, c.want, name)
	}
}

func TestAbandonedWriteIsLeftAlone(t *testing.T) {
	o := newOutbox(signal.NewBell())
	var early, late machine.Result
	first, second := post(t, o, &early, time.Hour), post(t, o, &late, 0)
	b := o.next(0)
	o.abandon(time.Now().Add(-30 * time.Minute))
	require.ErrorIs(t, <-first, commands.ErrUncertain)
	o.overtaken(b.seq - 1)

	writes := make([]machine.Write, 2)
	finish(o.claim(b.seq, writes), nil)
	require.NoError(t, <-second)
	require.Nil(t, writes[0].Result)
	require.Same(t, &late, writes[1].Result)
}
