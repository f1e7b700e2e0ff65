package peer

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

func TestWhichVersionsWorkTogether(t *testing.T) {
	n := start(t, "a", secret)
	refusal := func(v Versions) error { return n.Compatible(Greeting{Versions: v}) }
	later := Versions{Release: "v9", MinProtocol: Protocol, MaxProtocol: Protocol + 1, MinRules: rules.Latest, MaxRules: rules.Latest + 1}
	raised, strict := later, later
	raised.MinRules++
	strict.MinProtocol++

	require.NoError(t, refusal(release010))
	require.NoError(t, refusal(later))
	require.ErrorContains(t, refusal(raised), "upgrade it to v9")
	require.ErrorContains(t, refusal(strict), "needs peer protocol")
	require.NoError(t, n.Dir.Raise(rules.V2))
	require.ErrorContains(t, refusal(release010), "runs Corral v0.1.0")
}

func TestARaiseReachesThePeersDirectoryBeforeAnyEntry(t *testing.T) {
	leader, follower := start(t, "a", secret), start(t, "a", secret)
	dial := func() (send func() error) {
		conn, err := leader.Stream().Dial(Dialable(raft.ServerID(follower.Dir.Node()), raft.ServerAddress(follower.Addr())), 0)
		require.NoError(t, err)
		return func() error { _, err := conn.Write([]byte("entry")); return err }
	}
	earlier := dial()
	require.NoError(t, earlier())
	require.NoError(t, leader.Dir.Raise(rules.V2))
	require.ErrorIs(t, earlier(), errRaised)

	stranger := start(t, "b", secret)
	_, err := leader.Stream().Dial(Dialable(raft.ServerID(stranger.Dir.Node()), raft.ServerAddress(stranger.Addr())), 0)
	require.ErrorContains(t, err, "another cluster")
	require.Equal(t, rules.V1, stranger.Dir.Rules())

	require.Equal(t, rules.V1, follower.Dir.Rules())
	later := dial()
	require.Equal(t, rules.V2, follower.Dir.Rules())
	require.NoError(t, later())
}
