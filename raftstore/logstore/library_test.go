package logstore

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/plainraft"
)

// Each test here checks what a bend in the package comment expects of the plain library.

// A recorder passes on the appends and the names of the records that Raft writes.
type recorder struct {
	*raft.InmemStore
	appends chan []*raft.Log
	names   chan string
}

func newRecorder() recorder {
	return recorder{raft.NewInmemStore(), make(chan []*raft.Log, 100), make(chan string, 100)}
}

func (r recorder) StoreLogs(logs []*raft.Log) error {
	r.appends <- logs
	return r.InmemStore.StoreLogs(logs)
}

func (r recorder) Set(name, value []byte) error {
	r.names <- string(name)
	return r.InmemStore.Set(name, value)
}

func (r recorder) SetUint64(name []byte, n uint64) error {
	r.names <- string(name)
	return r.InmemStore.SetUint64(name, n)
}

func TestLibraryWritesAVotesTermAndThenItsCandidate(t *testing.T) {
	store := newRecorder()
	require.True(t, plainraft.Start(t, store).Grants(2, false))
	for len(store.names) > 2 {
		<-store.names
	}
	require.Equal(t, []string{voteTerm, voteCandidate}, []string{<-store.names, <-store.names})
}

// A heldStore keeps Raft inside each append of commands, until the test lets it go on.
type heldStore struct {
	*raft.InmemStore
	held chan struct{}
}

func (s heldStore) StoreLogs(logs []*raft.Log) error {
	if logs[0].Type == raft.LogCommand {
		s.held <- struct{}{}
		<-s.held
	}
	return s.InmemStore.StoreLogs(logs)
}

func TestLibraryOffersFollowersNothingUntilTheLeadersAppendReturns(t *testing.T) {
	store := heldStore{raft.NewInmemStore(), make(chan struct{})}
	n := plainraft.Start(t, store)
	n.Elect()
	n.Apply(nil, 0)
	<-store.held
	last := n.LastIndex()
	store.held <- struct{}{}
	require.EqualValues(t, 2, last, "the configuration and the leader's no-op")
}

func TestLibraryAppendsAConfigurationByItself(t *testing.T) {
	store := newRecorder()
	n := plainraft.Start(t, store)
	term := n.Elect().Term
	n.Next().Respond(&raft.AppendEntriesResponse{Term: term, Success: true}, nil) // which commits the no-op
	n.Apply(nil, 0)
	go n.AddNonvoter("third", "third", 0, 0)
	for {
		select {
		case logs := <-store.appends:
			if logs[len(logs)-1].Type == raft.LogConfiguration {
				require.Len(t, logs, 1)
				return
			}
		case rpc := <-n.Requests():
			rpc.Respond(&raft.AppendEntriesResponse{Term: term, Success: true}, nil)
		}
	}
}

func TestLibraryAsksForEntriesThatASnapshotSweptAway(t *testing.T) {
	for _, invents := range []bool{false, true} {
		s, err := Open(vfs.NewMem(), "log", fatal)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		var store plainraft.Store = s
		if invents {
			store = &raftLog{Store: s, role: func() (leads, alone bool) { return false, false }}
		}
		n := plainraft.Start(t, store)
		require.True(t, n.Append(raft.AppendEntriesRequest{Term: 1, PrevLogEntry: 1, PrevLogTerm: 1, Entries: plainraft.Entries(1, 2, 9)}))
		n.Install(2, 5)
		require.Equal(t, invents, n.Append(raft.AppendEntriesRequest{Term: 2, Entries: plainraft.Entries(2, 6, 6)}))
	}
}

// Raft passes the mark of a lent entry to the store, and sends a follower only what it reads back.
func TestLibraryHasAFollowersEntriesFromTheStoreAlone(t *testing.T) {
	s := open(t, vfs.NewMem(), "log", false)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	log, err := s.ForRaft(func() (leads, alone bool) { return true, true })
	require.NoError(t, err)
	n := plainraft.Start(t, struct {
		raft.LogStore
		raft.StableStore
	}{log, s})
	term := n.Elect().Term
	held := n.Next() // so that the follower is sent nothing meanwhile
	for len(held.Command.(*raft.AppendEntriesRequest).Entries) == 0 {
		held.Respond(&raft.AppendEntriesResponse{Term: term, Success: true}, nil)
		held = n.Next()
	}
	buffer := []byte("first use")
	n.ApplyLog(Lent(buffer), 0)
	require.Eventually(t, func() bool { return n.LastIndex() == 3 }, time.Minute, time.Millisecond)
	copy(buffer, "other")

	for rpc := held; ; rpc = n.Next() {
		rpc.Respond(&raft.AppendEntriesResponse{Term: term, Success: true}, nil)
		if sent := rpc.Command.(*raft.AppendEntriesRequest).Entries; len(sent) > 0 && sent[0].Index == 3 {
			require.Equal(t, "first use", string(sent[0].Data))
			return
		}
	}
}
