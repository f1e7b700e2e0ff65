package raftstore

import (
	"math/rand/v2"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/entry"
)

// window is how many fragments of one entry may be uncommitted.
const window = 8

// lead logs one entry at a time, so that upkeep always judges from a state that
// holds every earlier entry. It returns when the leadership is lost.
func (n *Node) lead(r *reign) {
	defer n.inbox.discard() // their senders turn to the next leader
	upgrader{n}.raiseIfAlone(r)
	// Raft announces a leader before it has applied its predecessors' entries.
	// Any entry of its own is a barrier. A new cluster's first stamp also keys the
	// hash, by which a key that was read before would be taken for another.
	if n.commit(r, entry.EncodeMember(n.member())) != nil || n.commitStamp(r) != nil {
		return
	}
	r.leadership.Establish(n.readable)
	n.anchor()
	idle := time.NewTicker(commands.UpkeepEvery)
	defer idle.Stop()
	for n.propose(r) == nil {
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
func (n *Node) propose(r *reign) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if n.storage.dir.Rules() > n.machine.Rules() {
		if err := n.commitStamp(r); err != nil {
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
	facts := commands.Facts{Now: n.options.Now(), MaxMemory: n.fsm.maxMemory()}
	for _, batch := range batches {
		facts.Incoming += batch.Len()
	}
	if upkeep := n.machine.Upkeep(facts); upkeep != nil {
		batches[0] = entry.EncodeBatch(nil, 0, 0, []commands.Write{{Payload: upkeep}})
		n.work.Ring() // there may be more
	} else if len(batches) == 1 {
		return nil
	}
	err := n.commit(r, entry.EncodeWrites(stampAt(facts.Now, n.machine.Rules()), batches...))
	for from := range forwarded {
		r.leadership.Expect(from, n.fsm.applied.Load())
	}
	return err
}

// commitStamp logs an entry without writes, which brings the machines to the rules of
// the leader's directory.
func (n *Node) commitStamp(r *reign) error {
	return n.commit(r, entry.EncodeWrites(stampAt(n.options.Now(), n.storage.dir.Rules())))
}

func stampAt(now time.Time, version rules.Version) commands.Stamp {
	return commands.Stamp{Micros: now.UnixMicro(), Seed: rand.Uint64(), Rules: version}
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
		if _, member := n.server(raft.ServerID(m.ID)); member && !known() {
			_ = n.commit(r, entry.EncodeMember(m))
		}
	}:
	default:
	}
}
