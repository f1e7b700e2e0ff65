package wire

import (
	"sync"
	"sync/atomic"
)

// Quotas bound the buffers of all connections together.
type Quotas struct {
	Inputs   Quota // for commands that are arriving or queued
	Outgoing Quota // for large replies that wait for room in a backlog
	backlogs Quota // for replies that clients have not read
}

// NewQuotas returns the quotas of one server.
func NewQuotas() *Quotas {
	return &Quotas{Inputs: Quota{limit: maxInputs}, Outgoing: Quota{limit: maxOutgoing}, backlogs: Quota{limit: maxBacklogs}}
}

// A Quota is a number of bytes that connections share.
type Quota struct {
	used  atomic.Int64
	limit int64

	mu      sync.Mutex
	holders map[loanID]int
}

// A loanID names bytes that never change, and that the replies of many connections may share.
type loanID struct {
	first *byte
	size  int
}

// Take counts n bytes as used, and reports whether they fit. Taking zero bytes always
// succeeds, even while another caller has briefly pushed the count over the limit.
func (q *Quota) Take(n int) bool {
	if q.used.Add(int64(n)) > q.limit && n > 0 {
		q.Release(n)
		return false
	}
	return true
}

// Release gives back bytes that were taken.
func (q *Quota) Release(n int) { q.used.Add(-int64(n)) }

// takeLoan is Take for shared bytes, which count once however many hold them.
func (q *Quota) takeLoan(b []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	id := loanID{&b[0], len(b)}
	if q.holders[id] == 0 && !q.Take(len(b)) {
		return false
	}
	if q.holders == nil {
		q.holders = map[loanID]int{}
	}
	q.holders[id]++
	return true
}

func (q *Quota) releaseLoan(b []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	id := loanID{&b[0], len(b)}
	q.holders[id]--
	if q.holders[id] == 0 {
		delete(q.holders, id)
		q.Release(len(b))
	}
}

// takePieces takes all the pieces of some replies, or none.
func (q *Quota) takePieces(pieces [][]byte) bool {
	for i, piece := range pieces {
		if isLoan(i) && !q.takeLoan(piece) || !isLoan(i) && !q.Take(len(piece)) {
			q.releasePieces(pieces[:i])
			return false
		}
	}
	return true
}

func (q *Quota) releasePieces(pieces [][]byte) {
	for i, piece := range pieces {
		if isLoan(i) {
			q.releaseLoan(piece)
		} else {
			q.Release(len(piece))
		}
	}
}

// isLoan reports whether the piece at this place is shared.
func isLoan(place int) bool { return place%2 == 1 }
