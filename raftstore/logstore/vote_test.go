package logstore

import (
	"io"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

// A crashingStore copies what a power cut would leave before and after each write of a candidate.
type crashingStore struct {
	*Store
	disk          *vfs.MemFS
	before, after *vfs.MemFS
}

func (s *crashingStore) Set(name, value []byte) error {
	s.before = s.disk.CrashClone(vfs.CrashCloneCfg{})
	defer func() { s.after = s.disk.CrashClone(vfs.CrashCloneCfg{}) }()
	return s.Store.Set(name, value)
}

// A voter is a real Raft that only answers requests for its vote.
type voter struct {
	t      *testing.T
	store  *crashingStore
	addr   raft.ServerAddress
	caller *raft.InmemTransport
}

func startVoter(t *testing.T, disk *vfs.MemFS) voter {
	s, err := Open(disk, "log", fatal)
	require.NoError(t, err)
	store := &crashingStore{Store: s, disk: disk}
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput = "voter", io.Discard
	config.HeartbeatTimeout, config.ElectionTimeout = time.Hour, time.Hour
	addr, transport := raft.NewInmemTransport("")
	_, caller := raft.NewInmemTransportWithTimeout("", time.Minute)
	caller.Connect(addr, transport)
	r, err := raft.NewRaft(config, &raft.MockFSM{}, store, store, raft.NewInmemSnapshotStore(), transport)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, r.Shutdown().Error())
		require.NoError(t, s.Close())
	})
	return voter{t, store, addr, caller}
}

func (v voter) grants(candidate string, term, lastIndex uint64) bool {
	request := &raft.RequestVoteRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(candidate), Addr: []byte(candidate)},
		Term:      term, LastLogTerm: 1, LastLogIndex: lastIndex,
	}
	var response raft.RequestVoteResponse
	require.NoError(v.t, v.caller.RequestVote("voter", v.addr, request, &response))
	return response.Granted
}

func TestACrashDuringAVoteGrantsNoneToAShortLog(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s, err := Open(disk, "log", fatal)
	require.NoError(t, err)
	require.NoError(t, s.StoreLogs(entries(1, 5, 1)))
	require.NoError(t, s.SetUint64([]byte("LastVoteTerm"), 1))
	require.NoError(t, s.Set([]byte("LastVoteCand"), []byte("short")))
	require.NoError(t, s.Close())

	v := startVoter(t, disk)
	require.True(t, v.grants("long", 2, 5))
	require.False(t, startVoter(t, v.store.before).grants("short", 2, 3))

	voted := startVoter(t, v.store.after)
	require.False(t, voted.grants("another", 2, 5), "it has voted in this term")
	require.True(t, voted.grants("long", 2, 5))
	for name, want := range map[string]string{"LastVoteTerm": "\x00\x00\x00\x00\x00\x00\x00\x02", "LastVoteCand": "long"} {
		stored, err := voted.store.Get([]byte(name))
		require.NoError(t, err)
		require.Equal(t, want, string(stored))
	}
}
