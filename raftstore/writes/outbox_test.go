package writes

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
)

// post submits a write that arrived some time ago, and returns where its outcome comes.
func post(o *Outbox, result *machine.Result, age time.Duration) <-chan error {
	return postWrite(o, machine.Write{Payload: []byte("w"), Result: result}, age)
}

func postWrite(o *Outbox, w machine.Write, age time.Duration) <-chan error {
	queued := func() int {
		o.mu.Lock()
		defer o.mu.Unlock()
		return len(o.queue)
	}
	before, done := queued(), make(chan error, 1)
	go func() { done <- o.Submit(w, time.Now().Add(-age)) }()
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
		"refused":              {func(o *Outbox) { o.recall(o.next(0, followersBatch)) }, commands.ErrClusterDown},
		"sent":                 {func(o *Outbox) { o.next(0, followersBatch) }, commands.ErrUncertain},
		"sent, then refused":   {func(o *Outbox) { o.next(0, followersBatch); o.recall(o.next(0, followersBatch)) }, commands.ErrUncertain},
		"inside of a snapshot": {func(o *Outbox) { o.Restored(o.next(0, followersBatch).seq); require.Nil(t, o.next(0, followersBatch)) }, commands.ErrUncertain},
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
	b := o.next(0, followersBatch)
	o.Abandon(time.Now().Add(-30 * time.Minute))
	require.ErrorIs(t, <-first, commands.ErrUncertain)
	o.Restored(b.seq - 1)

	writes := make([]machine.Write, 2)
	Finish(o.Claim(b.seq, writes), nil)
	require.NoError(t, <-second)
	require.Nil(t, writes[0].Result)
	require.Same(t, &late, writes[1].Result)
}

// packThree has the leader log three writes, each in a batch of its own.
func packThree(t *testing.T, o *Outbox) (results [3]*machine.Result, outcomes [3]<-chan error) {
	for i := range results {
		results[i] = new(machine.Result)
		outcomes[i] = post(o, results[i], 0)
	}
	r := o.beginRound(1)
	require.Equal(t, 2*(entry.PayloadHeader+1), r.Left)
	require.NotNil(t, r.more(1))
	require.NotNil(t, r.more(1))
	require.Nil(t, r.more(1))
	return results, outcomes
}

// apply does what the log's reader does with a batch, and returns the results that it would fill.
func apply(o *Outbox, seq uint64, count int) (results []*machine.Result) {
	writes := make([]machine.Write, count)
	o.Applied(o.Claim(seq, writes))
	for _, w := range writes {
		results = append(results, w.Result)
	}
	return results
}

func TestBatchesGoToANewLeaderOneAtATimeAndInOrder(t *testing.T) {
	o := NewOutbox()
	results, outcomes := packThree(t, o)
	for i := range uint64(3) {
		b := o.next(i, followersBatch)
		require.Equal(t, i+1, b.seq)
		require.Nil(t, o.next(b.seq, followersBatch))
		require.Same(t, results[i], apply(o, b.seq, 1)[0])
		require.NoError(t, <-outcomes[i])
	}
}

func TestTheWritesOfOvertakenBatchesAreLoggedAgain(t *testing.T) {
	o := NewOutbox()
	results, outcomes := packThree(t, o)
	require.Same(t, results[2], apply(o, 3, 1)[0])
	require.NoError(t, <-outcomes[2])

	b := o.next(0, followersBatch)
	require.EqualValues(t, 4, b.seq)
	again := apply(o, b.seq, 2)
	for i := range again {
		require.Same(t, results[i], again[i])
		require.NoError(t, <-outcomes[i])
	}
}

func TestASnapshotMakesUncertainOnlyTheBatchesThatItCovers(t *testing.T) {
	o := NewOutbox()
	_, outcomes := packThree(t, o)
	o.Restored(2)
	require.ErrorIs(t, <-outcomes[0], commands.ErrUncertain)
	require.ErrorIs(t, <-outcomes[1], commands.ErrUncertain)
	apply(o, 3, 1)
	require.NoError(t, <-outcomes[2])
}

func TestARoundEndsAtAWriteThatIsOrderedOrTooLarge(t *testing.T) {
	plain := machine.Write{Payload: []byte("w")}
	ordered := machine.Write{Payload: []byte("w"), Queued: func() {}}
	large := machine.Write{Payload: make([]byte, maxRound)}
	for name, c := range map[string]struct {
		queue []machine.Write
		more  int
	}{
		"plain writes":         {[]machine.Write{plain, plain, plain}, 2},
		"an ordered one first": {[]machine.Write{ordered, plain, plain}, 0},
		"an ordered one later": {[]machine.Write{plain, plain, ordered, plain}, 1},
		"a large one first":    {[]machine.Write{large, plain}, 1},
		"a large one later":    {[]machine.Write{plain, plain, large, plain}, 1},
	} {
		o := NewOutbox()
		for _, w := range c.queue {
			postWrite(o, w, 0)
		}
		r := o.beginRound(1)
		require.Equal(t, c.more*(entry.PayloadHeader+1), r.Left, name)
		for range c.more {
			require.NotNil(t, r.more(1), name)
		}
		require.Nil(t, r.more(1), name)
		o.Close()
	}
}

func TestNoNewBatchIsLoggedBeforeThoseOfAnEarlierTerm(t *testing.T) {
	o := NewOutbox()
	defer o.Close()
	packThree(t, o)
	post(o, nil, 0)
	require.Zero(t, o.beginRound(1).Left)
}

func TestAPostponedPopStaysBeforeALaterOne(t *testing.T) {
	o := NewOutbox()
	defer o.Close()
	var pop, later machine.Result
	postWrite(o, machine.Write{Payload: []byte("w"), Result: &pop, Queued: func() {}}, 0)
	first := o.next(0, followersBatch).seq
	post(o, &later, 0)
	claimed := o.Claim(first, make([]machine.Write, 1))
	require.Nil(t, o.next(first, followersBatch))

	pop.Postponed = true
	o.Applied(claimed)
	pop.Postponed = false
	again := apply(o, o.next(first, followersBatch).seq, 2)
	require.Same(t, &pop, again[0])
	require.Same(t, &later, again[1])
}
