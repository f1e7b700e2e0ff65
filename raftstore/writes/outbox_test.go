package writes

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// post submits a write that arrived some time ago, and returns where its outcome comes.
func post(o *Outbox, result *machine.Result, age time.Duration) <-chan error {
	queued := func() int {
		o.mu.Lock()
		defer o.mu.Unlock()
		return len(o.queue)
	}
	before, done := queued(), make(chan error, 1)
	go func() { done <- o.Submit(machine.Write{Payload: []byte("w"), Result: result}, time.Now().Add(-age)) }()
	for queued() == before {
		runtime.Gosched()
	}
	return done
}

func TestErrorsSayWhetherAWriteMayHaveHappened(t *testing.T) {
	for name, c := range map[string]struct {
		history func(*Outbox)
		want    error
	}{
		"never sent":           {func(*Outbox) {}, commands.ErrClusterDown},
		"refused":              {func(o *Outbox) { o.recall(o.next(0)) }, commands.ErrClusterDown},
		"sent":                 {func(o *Outbox) { o.next(0) }, commands.ErrUncertain},
		"sent, then refused":   {func(o *Outbox) { o.next(0); o.recall(o.next(0)) }, commands.ErrUncertain},
		"inside of a snapshot": {func(o *Outbox) { o.Restored(o.next(0).seq); require.Nil(t, o.next(0)) }, commands.ErrUncertain},
	} {
		o := NewOutbox()
		done := post(o, nil, 0)
		c.history(o)
		o.Close()
		require.ErrorIs(t, <-done, c.want, name)
	}
}

func TestAbandonedWriteIsLeftAlone(t *testing.T) {
	o := NewOutbox()
	var early, late machine.Result
	first, second := post(o, &early, time.Hour), post(o, &late, 0)
	b := o.next(0)
	o.Abandon(time.Now().Add(-30 * time.Minute))
	require.ErrorIs(t, <-first, commands.ErrUncertain)
	o.Restored(b.seq - 1)

	writes := make([]machine.Write, 2)
	Finish(o.Claim(b.seq, writes), nil)
	require.NoError(t, <-second)
	require.Nil(t, writes[0].Result)
	require.Same(t, &late, writes[1].Result)
}
