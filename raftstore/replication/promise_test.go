package replication

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/signal"
)

func TestPromise(t *testing.T) {
	// Made in the future, it holds however slow the test is.
	p := promise{made: time.Now().Add(time.Hour), term: 4}
	require.False(t, p.allowVote(5, false))
	require.True(t, p.allowVote(5, true))

	// Raft has yet to see that vote, and still has term 4.
	term, ok := p.renew(4, 4)
	require.False(t, ok)
	require.EqualValues(t, 5, term)
	_, ok = p.renew(5, 4)
	require.True(t, ok)

	p.made = time.Now().Add(-Timeout)
	require.True(t, p.allowVote(6, false))

	p.handed.Store(6)
	require.True(t, p.handedOver(7))
	require.False(t, p.handedOver(8), "the request came too late")
}

func TestLeaseRestsOnAMajorityOfVoters(t *testing.T) {
	base := time.Now().Add(time.Hour)
	second := func(n int) time.Time { return base.Add(time.Duration(n) * time.Second) }
	for want, answered := range map[int][]int{1: {1}, 2: {2, 1}, 3: {1, 9, 3}, 4: {9, 1, 4, 2}} {
		lease := signal.NewWatermark()
		l := Leadership{followers: map[raft.ServerID]*follower{
			"learner": {Server: raft.Server{Suffrage: raft.Nonvoter}, lastContact: second(99)},
		}}
		for i, at := range answered {
			l.followers[raft.ServerID(rune('a'+i))] = &follower{lastContact: second(at)}
		}
		l.Establish(lease)
		require.Zero(t, lease.Time().Sub(second(want).Add(Lease)), answered)

		l.EndLease()
		l.Establish(lease)
		require.False(t, lease.Covers(time.Now()))
	}
}

func TestSkipApplied(t *testing.T) {
	for applied, want := range map[uint64][2]int{4: {5, 2}, 5: {0, 2}, 6: {0, 1}, 9: {0, 0}} {
		req := raft.AppendEntriesRequest{PrevLogEntry: 5, Entries: []*raft.Log{{Index: 6}, {Index: 7}}}
		skipApplied(&req, applied)
		require.Equal(t, want, [2]int{int(req.PrevLogEntry), len(req.Entries)})
	}
}
