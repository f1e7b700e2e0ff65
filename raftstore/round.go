package raftstore

import (
	"context"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/entry"
)

// window is how many of a round's entries, or fragments of them, may be uncommitted.
const window = 8

// A round is entries that a leader logs without waiting for each other. So one is applied
// while the next is synced or sent, and a third is put together.
type round struct {
	raft    *raft.Raft
	ctx     context.Context // of the term
	pending []raft.Future
	err     error // the first, after which nothing more is logged
}

// log gives Raft a copy of an entry.
func (r *round) log(data entry.Rope) {
	for fragment := range entry.Split(data) {
		if len(r.pending) == window {
			r.awaitOldest()
		}
		if r.err == nil {
			r.err = r.ctx.Err()
		}
		if r.err != nil {
			return
		}
		r.pending = append(r.pending, r.raft.Apply(fragment, 0))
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
	r.err = r.pending[0].Error()
	r.pending[0] = nil // it holds the entry
	r.pending = r.pending[1:]
}
