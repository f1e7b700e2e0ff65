package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/machine"
)

const (
	paceEvery    = 25 * time.Millisecond
	leastGarbage = 8 << 20

	// A lull is a time of this length in which the heap hands out no more than so many bytes.
	lullLength = 500 * time.Millisecond
	lullBytes  = 1 << 20
)

// A pacer keeps garbage within the margin over the memory limit. Go would let the
// heap double, and knows nothing of the data that lies outside it.
type pacer struct {
	machine    *machine.Machine
	percent    int
	trimmed    int64 // the least footprint since the last trim
	mostOnHeap int64 // the highest storedOnHeap since then
	lulls      lulls

	cycles      uint64 // the collections so far
	pointerHeap int64  // just after the last of them
}

// A memoryUse is the bytes that the store and the process hold at one moment.
type memoryUse struct {
	limit, stored int64
	storedOnHeap  int64
	liveHeap      int64
	gaps          int64 // between the heap's objects, which only objects of the same size can use
	pointerHeap   int64 // the part of the heap that a collection must read
	footprint     int64 // what Go holds, and the records outside its heap
	allocated     int64 // all that the heap has ever handed out
}

func paceCollector(ctx context.Context, machine *machine.Machine) {
	if os.Getenv("GOGC") != "" {
		return
	}
	p := pacer{machine: machine, percent: 100}
	for tick := time.Tick(paceEvery); ctx.Err() == nil; <-tick {
		use := p.measure()
		p.pace(use)
		p.trim(use)
		if p.lulls.endsBurst(use, time.Now()) {
			debug.FreeOSMemory()
		}
	}
}

func (p *pacer) measure() (use memoryUse) {
	p.machine.View(func(db *cachestore.Txn) {
		store := db.Store()
		use = memoryUse{limit: store.Settings.MaxMemory, stored: store.Used(), footprint: store.OffHeap()}
	})
	use.storedOnHeap = use.stored - use.footprint
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"}, {Name: "/gc/heap/allocs:bytes"},
		{Name: "/gc/cycles/total:gc-cycles"},
	}
	metrics.Read(samples)
	// Between collections Go counts garbage as heap to be read, and that would earn more garbage.
	if cycles := samples[6].Value.Uint64(); cycles != p.cycles {
		p.cycles, p.pointerHeap = cycles, int64(samples[1].Value.Uint64())
	}
	use.liveHeap, use.pointerHeap = int64(samples[0].Value.Uint64()), p.pointerHeap
	use.footprint += int64(samples[2].Value.Uint64() - samples[3].Value.Uint64())
	use.gaps = int64(samples[4].Value.Uint64())
	use.allocated = int64(samples[5].Value.Uint64())
	return use
}

// pace sets how much garbage may gather before a collection. Indexes and long strings
// have no pointers, so a collection hardly reads them, and they allow little garbage.
func (p *pacer) pace(use memoryUse) {
	room, live := max(use.limit-use.stored, 0)/2+use.limit/8, max(use.liveHeap, 4<<20)
	earned := min(live, 4*use.pointerHeap+live/32)
	// Setting it stops the world, so small changes are let pass.
	if want := int(100 * max(min(earned, room), leastGarbage) / live); want < p.percent*4/5 || want > p.percent*5/4 {
		p.percent = want
		debug.SetGCPercent(want)
	}
}

// trim gives memory back when the margin is nearly used up. Records that take the
// place of large values allocate nothing, so no collection would come by itself.
// If a trim finds the memory in use, the next waits for further growth.
//
// It also follows the loss of many values from the heap. That may leave gaps which
// take a while to close, so it does not wait until records need their memory.
func (p *pacer) trim(use memoryUse) {
	p.trimmed = min(p.trimmed, use.footprint)
	p.mostOnHeap = max(p.mostOnHeap, use.storedOnHeap)
	crowded := use.footprint > max(use.limit+use.limit/6, p.trimmed+use.limit/16)+leastGarbage
	thinned := p.mostOnHeap-use.storedOnHeap > use.limit/8+leastGarbage
	if use.limit == 0 || !crowded && !thinned {
		return
	}
	p.mostOnHeap = use.storedOnHeap
	debug.FreeOSMemory()
	if p.measure().gaps > use.limit/16+leastGarbage {
		p.machine.Defragment()
		debug.FreeOSMemory()
	}
	p.trimmed = p.measure().footprint
}

// lulls finds the moments at which a burst of writes has ended. Hits allocate nothing, so the
// burst's garbage would stay until Go's own collection, two minutes later.
type lulls struct {
	since       time.Time // when the present lull, if it is one, began
	allocated   int64     // by then
	beforeBurst int64     // what had been allocated when the previous burst ended
}

// endsBurst reports a lull once, if enough came before it to pay for a collection.
func (l *lulls) endsBurst(use memoryUse, now time.Time) bool {
	if use.allocated-l.allocated > lullBytes {
		l.since, l.allocated = now, use.allocated
	}
	if now.Sub(l.since) < lullLength || use.allocated-l.beforeBurst < max(leastGarbage, 4*use.pointerHeap) {
		return false
	}
	l.beforeBurst = use.allocated
	return true
}
