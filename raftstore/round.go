package raftstore

import (
	"context"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/spare"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/logstore"
)

// window is how many of a round's entries, or fragments of them, may be uncommitted.
const window = 8

// A round is entries that a leader logs without waiting for each other. So one is applied
// while the next is synced or sent, and a third is put together.
type round struct {
	raft *raft.Raft
	ctx  context.Context // of the term
	// alone is set if no follower will read the entries from memory. Their buffers are then
	// used again, which spares the collector as many bytes as clients write.
	alone   bool
	pending []logged
	err     error // the first, after which nothing more is logged
}

// logged is an entry or a fragment that Raft has been given.
type logged struct {
	raft.Future
	lent []byte // its buffer, unless Raft may keep that
}

// log gives Raft a copy of an entry.
func (r *round) log(data entry.Rope) {
	if size := data.Len(); r.alone && size <= entry.MaxSize {
		buffer := data.AppendTo(spare.Take(size))
		r.apply(logstore.Lent(buffer), buffer)
		return
	}
	for fragment := range entry.Split(data) {
		r.apply(raft.Log{Data: fragment}, nil)
		if r.err != nil {
			return
		}
	}
}

func (r *round) apply(log raft.Log, lent []byte) {
	if len(r.pending) == window {
		r.awaitOldest()
	}
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err == nil {
		r.pending = append(r.pending, logged{r.raft.ApplyLog(log, 0), lent})
	}
}

// wait returns nil once all the entries are applied on this node.
func (r *round) wait() error {
	for len(r.pending) > 0 && r.err == nil {
		r.awaitOldest()
	}
	return r.err
}

func (r *round) awaitOldest() {
	oldest := r.pending[0]
	r.pending[0] = logged{} // it holds the entry
	r.pending = r.pending[1:]
	r.err = oldest.Error()
	if r.err == nil { // after an error, Raft may still be reading it
		spare.Give(oldest.lent)
	}
}
