package logstore

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// raftLog is the log as Raft sees it.
type raftLog struct {
	*Store
	role Role
	// dropped is the last index of a log that was emptied, until the next append.
	dropped atomic.Uint64
}

// A Role reports whether this node leads, and whether it is the only member.
type Role func() (leads, alone bool)

// largeEntry is the size from which it is quicker to hand a sync to another goroutine,
// and to write the next entry meanwhile.
const largeEntry = 64 << 10

// StoreLogs lets a leader sync beside its followers instead of before them, and beside
// its next append. Raft then counts the leader's copy too early, which is harmless: the leader
// applies nothing until that is settled, and tells of no commit that it has not applied.
func (l *raftLog) StoreLogs(logs []*raft.Log) error {
	l.dropped.Store(0)
	// Raft acts on a configuration's commit by itself, and appends it on its own.
	leads, alone := l.role()
	if logs[0].Type == raft.LogCommand && leads && (!alone || len(logs[0].Data) >= largeEntry) {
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

// These are the names under which hashicorp/raft records a vote. It writes the
// term and then the candidate. A crash between the two would pair the new term
// with the candidate of an older one, and Raft would then grant that candidate
// its vote "again" without comparing their logs. So the term waits in memory,
// and is committed together with the candidate.
const (
	voteTerm      = "LastVoteTerm"
	voteCandidate = "LastVoteCand"
)

// Set stores a record durably.
func (s *Store) Set(name, value []byte) error {
	records := map[string][]byte{string(name): slices.Clone(value)}
	if string(name) == voteCandidate {
		records[voteTerm] = binary.BigEndian.AppendUint64(nil, s.voteTerm.Load())
	}
	s.setRecords(records)
	return nil
}

// SetUint64 stores a number durably, unless it is the term of a vote. Raft stores its term
// again at each start, which must not count as the first write of a new store.
func (s *Store) SetUint64(name []byte, n uint64) error {
	if string(name) == voteTerm {
		s.voteTerm.Store(n)
		return nil
	}
	if stored, _ := s.GetUint64(name); stored == n {
		return nil
	}
	return s.Set(name, binary.BigEndian.AppendUint64(nil, n))
}
