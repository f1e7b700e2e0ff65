package raftstore

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/founding"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/tests/harness"
)

func TestANewClusterNeverUsesOldRules(t *testing.T) {
	leader, _ := startCluster(t).roles()
	stamps := 0
	for index := range leader.fsm.applied.Load() {
		var log raft.Log
		var e entry.Entry
		require.NoError(t, leader.storage.log.GetLog(index+1, &log))
		if log.Type == raft.LogCommand && e.Decode(log.Data) == nil && e.Member == nil {
			require.Equal(t, rules.Latest, e.Stamp.Rules)
			stamps++
		}
	}
	require.NotZero(t, stamps)
}

func TestALoneNodeIsRaisedBeforeItServes(t *testing.T) {
	t.Parallel()
	n := newNodeThen(t)
	require.NoError(t, os.CopyFS(n.settings.Dir, os.DirFS("testdata/format-1/data")))
	require.Equal(t, rules.Latest, n.start().machine.Rules())
}

// A new node may found its cluster and be elected after a round has read the servers.
func TestARoundFromBeforeTheFoundingIsHarmless(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	require.NotPanics(t, func() { n.upgrader.round(t.Context(), nil) })
}

func TestEveryNodeNamesTheMemberThatHoldsTheRulesBack(t *testing.T) {
	t.Parallel()
	c, absent := testCluster{newPeer(t), newPeer(t)}, harness.FreeAddr(t)
	servers := []raft.Server{{ID: "absent", Address: raft.ServerAddress(absent), Suffrage: raft.Nonvoter}}
	for _, n := range c {
		n.settings.Peers = []string{c[0].peerAddr, c[1].peerAddr, absent}
		servers = append(servers, raft.Server{ID: n.start().view.ID, Address: raft.ServerAddress(n.peerAddr)})
	}
	require.NoError(t, founding.Found(c[0].view, servers, rules.V1))
	c.converge()
	for _, n := range c {
		waitFor(t, "the member's name", func() bool {
			err := n.machine.Require(rules.V2, "NEW")
			require.Error(t, err)
			return strings.HasSuffix(err.Error(), "upgrade or remove absent (down)")
		})
	}
	harness.Eventually(t, "its removal", func() error { return c[0].membership.operate(t.Context(), peer.Remove, "absent") })
	for _, n := range c {
		waitFor(t, "the raise", func() bool { return n.machine.Require(rules.V2, "NEW") == nil })
		require.Equal(t, rules.V2, n.storage.dir.Rules())
	}
}

func TestAnOldNodeIsNotAdmittedAfterARaise(t *testing.T) {
	t.Parallel()
	n := newPeer(t).start()
	greetedBefore := peer.Greeting{ID: "old", Versions: peer.Versions{MaxProtocol: peer.OldestProtocol, MaxRules: rules.V1}}
	require.ErrorContains(t, n.membership.admit(n.view.Term(), greetedBefore, raft.ServerAddress(harness.FreeAddr(t))), "upgrade it")
}

func TestADirectoryOfLaterRulesIsRefused(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	dir, err := datadir.Open(n.settings.Dir)
	require.NoError(t, err)
	require.NoError(t, dir.Raise(rules.Latest+1))
	require.NoError(t, dir.Close())
	requireUnknown(t, n.open())
}

func requireUnknown(t *testing.T, err error) {
	require.ErrorContains(t, err, "run the version that wrote it")
	require.NotContains(t, err.Error(), "damaged")
}

func TestAnUnknownEntryStopsTheNode(t *testing.T) {
	t.Parallel()
	known := machine.Stamp{Rules: rules.Latest}
	for name, data := range map[string]entry.Rope{
		"rules":   entry.EncodeWrites(machine.Stamp{Rules: rules.Latest + 1}),
		"kind":    {{byte(rules.Latest), 200}},
		"payload": entry.EncodeWrites(known, entry.EncodeBatch(nil, 0, 0, []machine.Write{{Payload: []byte{200, 0, 2}}})),
	} {
		t.Run(name, func(t *testing.T) {
			n, stopped := newNode(t), make(chan error, 1)
			n.settings.Fatal = func(err error) { stopped <- err }
			require.NoError(t, n.start().view.Raft.Apply(slices.Concat(data...), 0).Error())
			require.Len(t, stopped, 1)
			requireUnknown(t, <-stopped)
		})
	}
}
