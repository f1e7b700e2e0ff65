package raftstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/quorum"
	"github.com/corral-cache/corral/raftstore/writes"
)

// A leader logs all nodes' writes, and its own decisions, while this node leads.
type leader struct {
	view    *cluster.View
	quorum  *quorum.Tracker
	outbox  *writes.Outbox
	machine *machine.Machine
	fsm     *fsm
	own     *ownRecord
	log     *logger

	inbox    writes.Inbox
	throttle throttle
	tasks    chan func(*cluster.Term) // to be run between two rounds
}

// run logs one round at a time, so that upkeep always judges from a state that
// holds every earlier entry. It returns when the leadership is lost.
func (l *leader) run(term *cluster.Term, times *timekeeper) {
	defer l.inbox.Discard() // their senders turn to the next leader
	// Raft announces a leader before it has applied its predecessors' entries.
	// Once an entry of its own is applied, so are they. A stamp must come before the first
	// read too: it sets the clock by which reads judge deadlines, applies a raise of the
	// rules, and in a new cluster seeds the hash of the keys.
	if l.commit(term, entry.EncodeMember(l.own.get())) != nil || times.begin(term.Ctx) != nil || l.commitStamp(term, times) != nil {
		return
	}
	// A node that has led since its start is current only now, so its record lacks a limit.
	if l.own.checkMemory() && l.commit(term, entry.EncodeMember(l.own.get())) != nil {
		return
	}
	term.Leadership.Establish(l.quorum.Readable)
	l.quorum.HeardLeader()
	idle := time.NewTicker(machine.UpkeepEvery)
	defer idle.Stop()
	for l.propose(term, times) == nil {
		select {
		case <-l.outbox.Work:
		case <-idle.C:
		case task := <-l.tasks:
			task(term)
		case <-term.Ctx.Done():
			return
		}
	}
}

// propose logs one round, if anything is pending.
func (l *leader) propose(term *cluster.Term, times *timekeeper) error {
	if err := term.Ctx.Err(); err != nil {
		return err
	}
	if l.fsm.storage.dir.Rules() > l.machine.Rules() {
		if err := l.commitStamp(term, times); err != nil {
			return err
		}
	}
	batches := make([]entry.Rope, 1, 8) // the first is the upkeep
	own := l.outbox.BeginRound()
	if own.First != nil {
		batches = append(batches, own.First)
	}
	forwarded := l.inbox.Take()
	for _, batch := range forwarded {
		batches = append(batches, batch)
	}
	// Writes that come late in an entry may have to wait for eviction, so no node is always last.
	rand.Shuffle(len(batches)-1, func(i, j int) { batches[1+i], batches[1+j] = batches[1+j], batches[1+i] })
	stamp := times.stamp(l.machine.Rules())
	// A new offset must be applied before the next stamp, and a throttle needs small steps.
	if stamp.Offset != l.machine.Clock().Offset() || own.Left > 0 && term.Leadership.Stragglers().Any {
		own.Left = 0
	}
	facts := machine.Facts{Now: time.UnixMicro(stamp.Micros), Memory: l.fsm.memory(), Incoming: own.Left}
	for _, batch := range batches {
		facts.Incoming += batch.Len()
	}
	if upkeep := l.machine.Upkeep(facts); upkeep != nil {
		batches[0] = entry.EncodeBatch(nil, 0, 0, []machine.Write{{Payload: upkeep}})
		l.outbox.Work.Send() // there may be more
	} else if len(batches) == 1 && stamp.Offset == l.machine.Clock().Offset() {
		return nil
	}
	r := round{raft: l.view.Raft, ctx: term.Ctx, alone: l.view.IsAlone()}
	r.log(entry.EncodeWrites(stamp, batches...))
	l.logMore(&r, times, &own)
	err := r.wait()
	for from := range forwarded {
		term.Leadership.Expect(from, l.fsm.applied.Load())
	}
	if pause := l.throttle.pause(term.Leadership.Stragglers(), facts.Incoming); pause > 0 {
		signal.Sleep(term.Ctx, pause)
	}
	return err
}

// logMore adds the rest of this node's batches to a round, whose upkeep has made room for them.
func (l *leader) logMore(r *round, times *timekeeper, own *writes.Round) {
	for r.err == nil {
		batch := own.More()
		if batch == nil {
			return
		}
		offset := l.machine.Clock().Offset()
		stamp := times.stamp(l.machine.Rules())
		r.log(entry.EncodeWrites(stamp, batch))
		if stamp.Offset != offset {
			return
		}
	}
}

// commitStamp logs an entry without writes, which brings the machines to the rules of
// the leader's directory.
func (l *leader) commitStamp(term *cluster.Term, times *timekeeper) error {
	return l.commit(term, entry.EncodeWrites(times.stamp(l.fsm.storage.dir.Rules())))
}

// commit logs an entry, and returns once it is applied here.
func (l *leader) commit(term *cluster.Term, data entry.Rope) error {
	r := round{raft: l.view.Raft, ctx: term.Ctx}
	r.log(data)
	return r.wait()
}

// record logs a member's description of itself, if that has changed. The
// member repeats it, so a busy leader can skip one.
func (l *leader) record(m entry.Member) {
	known := func() bool { return (*l.fsm.members.Load())[m.ID] == m }
	if known() {
		return
	}
	select {
	case l.tasks <- func(term *cluster.Term) {
		m = l.amend(m)
		if l.view.IsMember(raft.ServerID(m.ID)) && !known() {
			_ = l.commit(term, entry.EncodeMember(m))
		}
	}:
	default:
	}
}

// amend returns a member's record as it should be logged. Where it names no memory
// limit, or one that is too small for the data, the member keeps the one that it had.
func (l *leader) amend(m entry.Member) entry.Member {
	recorded := (*l.fsm.members.Load())[m.ID].Memory()
	if m.Memory() == recorded {
		return m
	}
	err := l.machine.CheckMemory(m.Memory())
	if err != nil {
		l.log.recurring(fmt.Errorf("the memory limit of member %s is ignored, since it is under half of the data: correct its --maxmemory, or shrink on purpose with CONFIG SET maxmemory", m.ID))
	}
	if err != nil || m.MaxMemory == 0 {
		m.SetMemory(recorded)
	}
	return m
}

// paused runs do while the leader logs nothing.
func (l *leader) paused(ctx context.Context, term *cluster.Term, do func() error) error {
	stopped, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	for tasks := l.tasks; ; {
		select {
		case tasks <- func(*cluster.Term) { close(stopped); <-resume }:
			tasks = nil
		case <-stopped:
			return do()
		case <-term.Ctx.Done():
			return errNotLeader
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
