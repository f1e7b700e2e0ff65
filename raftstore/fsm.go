package raftstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/checksum"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/replication"
	"github.com/corral-cache/corral/raftstore/writes"
)

// maxOrigins bounds the table of batches applied. An origin is one run of one
// node, so a running node is forgotten only if this many others start and write
// while its batch is on the way.
const maxOrigins = 1024

// longEntry is the time after which applying an entry lets other goroutines run.
const longEntry = 500 * time.Microsecond

// fsm applies the log to the machine. Raft calls it from one goroutine.
type fsm struct {
	ctx     context.Context // of the node
	machine *machine.Machine
	storage *storage
	outbox  *writes.Outbox
	view    *cluster.View
	log     *logger

	origins map[uint64]origin
	partial entry.Joiner
	members atomic.Pointer[map[string]entry.Member] // never changed in place

	// A read sees every entry up to applied, and may see the one that is being applied.
	applying, applied atomic.Uint64
	progress          signal.Broadcast
	// backlog is the size of the entries since the last snapshot, with EntryWeight for each.
	backlog atomic.Int64
	// work is the time that it took to apply them on this node.
	work atomic.Int64

	trail  checksum.Trail
	entry  entry.Entry
	writes []machine.Write
}

// An origin is the last batch applied from one source, and where that was.
type origin struct {
	Seq   uint64 `json:"seq"`
	Index uint64 `json:"index"`
}

// Apply applies one committed entry.
func (f *fsm) Apply(log *raft.Log) any {
	f.storage.log.Settle(log.Index)
	f.applying.Store(log.Index)
	f.backlog.Add(int64(len(log.Data)) + replication.EntryWeight)
	var served []*writes.Waiter
	var took time.Duration
	if data, whole := f.partial.Add(log.Data); whole {
		began := time.Now()
		served = f.apply(log.Index, data)
		took = time.Since(began)
		f.work.Add(int64(took))
	}
	f.advance(log.Index)
	f.outbox.Applied(served)
	if took > longEntry {
		// The readers that this entry has woken are queued on this goroutine's processor.
		// While the others are busy too, they would wait there for the next entries.
		runtime.Gosched()
	}
	return nil
}

func (f *fsm) apply(index uint64, data []byte) (served []*writes.Waiter) {
	if err := f.entry.Decode(data); err != nil {
		f.stop(index, err)
	}
	if m := f.entry.Member; m != nil {
		f.editMembers(func(members map[string]entry.Member) { members[m.ID] = *m })
		return nil
	}
	for _, batch := range f.entry.Batches {
		if !f.admit(batch, index) {
			continue
		}
		start := len(f.writes)
		f.writes = batch.AppendWrites(f.writes)
		if len(f.writes) > start {
			f.writes[start].OpensBatch = true
		}
		if batch.Origin == f.outbox.Origin {
			served = f.outbox.Claim(batch.Seq, f.writes[start:])
		}
	}
	if err := f.machine.Apply(f.entry.Stamp, f.writes); err != nil {
		f.stop(index, err)
	}
	f.trail.Add(checksum.Point{Index: index, Sum: f.machine.Checksum()}, f.entry.Stamp.Micros)
	clear(f.writes)
	clear(f.entry.Batches)
	f.writes = f.writes[:0]
	return served
}

// stop ends the node at an entry that it cannot apply.
func (f *fsm) stop(index uint64, err error) {
	f.log.fatal(withCure(fmt.Errorf("entry %d of the log in %s: %w", index, f.storage.dir.Log(), err)))
}

// admit reports whether a batch is new. An older one than the last was either
// applied or given up on, and must not take effect behind its successor.
func (f *fsm) admit(batch entry.Batch, index uint64) bool {
	if batch.Origin == 0 {
		return true
	}
	if batch.Seq <= f.origins[batch.Origin].Seq {
		return false
	}
	f.origins[batch.Origin] = origin{Seq: batch.Seq, Index: index}
	if len(f.origins) > maxOrigins {
		delete(f.origins, slices.MinFunc(slices.Collect(maps.Keys(f.origins)), func(a, b uint64) int {
			return cmp.Or(cmp.Compare(f.origins[a].Index, f.origins[b].Index), cmp.Compare(a, b))
		}))
	}
	return true
}

// StoreConfiguration forgets the members that have left.
func (f *fsm) StoreConfiguration(index uint64, config raft.Configuration) {
	f.editMembers(func(members map[string]entry.Member) {
		maps.DeleteFunc(members, func(id string, _ entry.Member) bool {
			return cluster.Find(config.Servers, raft.ServerID(id)).ID == ""
		})
	})
	f.advance(index)
}

func (f *fsm) editMembers(edit func(map[string]entry.Member)) {
	before := *f.members.Load()
	members := maps.Clone(before)
	edit(members)
	if !maps.Equal(members, before) {
		f.members.Store(&members)
		f.view.Changed.Fire()
	}
}

func (f *fsm) advance(index uint64) {
	f.applying.Store(index)
	f.applied.Store(index)
	f.progress.Fire()
	if term := f.view.Term(); term.Leads() {
		term.Leadership.Announce()
	}
}

// memory returns what every member has room for.
func (f *fsm) memory() (least commands.Memory) {
	for _, m := range *f.members.Load() {
		least = least.Least(m.Memory())
	}
	return least
}
