package raftstore

import (
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
)

// window is how many fragments of one entry may be uncommitted.
const window = 8

// lead logs one entry at a time, so that upkeep always judges from a state that
// holds every earlier entry. It returns when the leadership is lost.
func (n *Node) lead(r *reign, times *timekeeper) {
	defer n.inbox.discard() // their senders turn to the next leader
	upgrader{n}.raiseIfAlone(r)
	// Raft announces a leader before it has applied its predecessors' entries.
	// Any entry of its own is a barrier. A new cluster's first stamp also keys the
	// hash, by which a key that was read before would be taken for another.
	if n.commit(r, entry.EncodeMember(n.member())) != nil || times.begin(r.ctx) != nil || n.commitStamp(r, times) != nil {
		return
	}
	// A node that has led since its start is current only now, so its record lacks a limit.
	if n.memory.run() && n.commit(r, entry.EncodeMember(n.member())) != nil {
		return
	}
	r.leadership.Establish(n.readable)
	n.anchor()
	idle := time.NewTicker(machine.UpkeepEvery)
	defer idle.Stop()
	for n.propose(r, times) == nil {
		select {
		case <-n.work:
		case <-idle.C:
		case task := <-n.tasks:
			task(r)
		case <-r.ctx.Done():
			return
		}
	}
}

// propose logs all that is pending, if anything is.
func (n *Node) propose(r *reign, times *timekeeper) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if n.storage.dir.Rules() > n.machine.Rules() {
		if err := n.commitStamp(r, times); err != nil {
			return err
		}
	}
	n.gatherer.gather(n.outbox)
	batches := make([]entry.Rope, 1, 8) // the first is the upkeep
	if own := n.outbox.next(0); own != nil {
		batches = append(batches, own.data)
	}
	forwarded := n.inbox.take()
	for _, batch := range forwarded {
		batches = append(batches, batch)
	}
	stamp := times.stamp(n.machine.Rules())
	facts := machine.Facts{Now: time.UnixMicro(stamp.Micros), Memory: n.fsm.memory()}
	for _, batch := range batches {
		facts.Incoming += batch.Len()
	}
	if upkeep := n.machine.Upkeep(facts); upkeep != nil {
		batches[0] = entry.EncodeBatch(nil, 0, 0, []machine.Write{{Payload: upkeep}})
		n.work.Ring() // there may be more
	} else if len(batches) == 1 && stamp.Offset == n.machine.Clock().Offset() {
		return nil
	}
	err := n.commit(r, entry.EncodeWrites(stamp, batches...))
	for from := range forwarded {
		r.leadership.Expect(from, n.fsm.applied.Load())
	}
	return err
}

// commitStamp logs an entry without writes, which brings the machines to the rules of
// the leader's directory.
func (n *Node) commitStamp(r *reign, times *timekeeper) error {
	return n.commit(r, entry.EncodeWrites(times.stamp(n.storage.dir.Rules())))
}

// commit logs an entry, and returns once it is applied here.
func (n *Node) commit(r *reign, data entry.Rope) error {
	pending := make([]raft.Future, 0, window)
	for fragment := range entry.Split(data) {
		if len(pending) == window {
			if err := pending[0].Error(); err != nil {
				return err
			}
			pending = pending[1:]
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		pending = append(pending, n.raft.Apply(fragment, 0))
	}
	for _, future := range pending {
		if err := future.Error(); err != nil {
			return err
		}
	}
	return nil
}

// record logs a member's description of itself, if that has changed. The
// member repeats it, so a busy leader can skip one.
func (n *Node) record(m entry.Member) {
	known := func() bool { return (*n.fsm.members.Load())[m.ID] == m }
	if known() {
		return
	}
	select {
	case n.tasks <- func(r *reign) {
		m = n.memory.amend(m)
		if _, member := n.server(raft.ServerID(m.ID)); member && !known() {
			_ = n.commit(r, entry.EncodeMember(m))
		}
	}:
	default:
	}
}
