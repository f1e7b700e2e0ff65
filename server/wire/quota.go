package wire

import "sync/atomic"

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
