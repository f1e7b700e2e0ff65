package raftstore

import (
	"errors"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/logstore"
)

// raftLog is the log as Raft sees it.
type raftLog struct {
	*logstore.Store
	replicating func() bool
	// dropped is the last index of a log that was emptied, until the next append.
	dropped atomic.Uint64
}

// cachedEntries is enough for the followers that keep up.
const cachedEntries = 32

func newRaftLog(store *logstore.Store, replicating func() bool) (raft.LogStore, error) {
	return raft.NewLogCache(cachedEntries, &raftLog{Store: store, replicating: replicating})
}

// StoreLogs lets a leader sync beside its followers instead of before them. Raft
// then counts the leader's copy too early, which is harmless: the leader applies
// nothing until that is settled, and tells of no commit that it has not applied.
func (l *raftLog) StoreLogs(logs []*raft.Log) error {
	l.dropped.Store(0)
	// Raft acts on a configuration's commit by itself, and appends it on its own.
	if logs[0].Type == raft.LogCommand && l.replicating() {
		return l.StoreLogsAhead(logs)
	}
	return l.Store.StoreLogs(logs)
}

func (l *raftLog) DeleteRange(from, to uint64) error {
	if first, _ := l.FirstIndex(); from <= first {
		l.dropped.Store(max(l.dropped.Load(), to))
	}
	return l.Store.DeleteRange(from, to)
}

// GetLog shows the entries that a leader's snapshot has swept away as being of
// no term, so that the leader's replace them. Raft believes that it still has
// them, and would otherwise ask for the same snapshot for ever.
func (l *raftLog) GetLog(index uint64, log *raft.Log) error {
	err := l.Store.GetLog(index, log)
	if errors.Is(err, raft.ErrLogNotFound) && index <= l.dropped.Load() {
		*log = raft.Log{Index: index, Type: raft.LogNoop}
		return nil
	}
	return err
}
