package logstore

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"
)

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
	return s.edit(func(b *pebble.Batch) error {
		if string(name) == voteCandidate {
			term := binary.BigEndian.AppendUint64(nil, s.voteTerm.Load())
			if err := b.Set(stableKey([]byte(voteTerm)), term, nil); err != nil {
				return err
			}
		}
		return b.Set(stableKey(name), value, nil)
	}, func() {})
}

// SetUint64 stores a number durably, unless it is the term of a vote.
func (s *Store) SetUint64(name []byte, n uint64) error {
	if string(name) == voteTerm {
		s.voteTerm.Store(n)
		return nil
	}
	return s.Set(name, binary.BigEndian.AppendUint64(nil, n))
}
