package collection

import (
	"runtime"
	"unsafe"

	"github.com/corral-cache/corral/cachestore/object"
)

// A Probe is a member that is about to be looked for.
type Probe struct {
	In     object.Value
	Member []byte
}

// WarmBatch is the most probes that Warm takes.
const WarmBatch = 64

const cacheLine = 64

// Warm pulls what the probes will read into the processor's cache. A lookup in a
// table misses three times, each miss waiting for the one before. Here a pass takes
// one step of every lookup, and so its misses overlap.
func Warm(probes []Probe) {
	var space [WarmBatch]lookup
	lookups, sink := space[:0], byte(0)
	for _, p := range probes {
		if t, packed := partsOf(p.In); t != nil {
			lookups = append(lookups, lookup{table: t, hash: t.hash(p.Member)})
		} else {
			sink += packed.touch()
		}
	}
	for i := range lookups {
		l := &lookups[i]
		l.page = l.table.index.page(l.hash)
		sink += byte(l.page.items[l.page.home(l.hash)].ref)
	}
	for i := range lookups {
		lookups[i].findEntry()
	}
	for i := range lookups {
		if e := lookups[i].entry; e != nil {
			sink += byte(e.fieldLen)
		}
	}
	for i := range lookups {
		if e := lookups[i].entry; e != nil {
			sink += pack(unsafe.Slice(e.data, min(e.fieldLen+e.valueLen, 2*cacheLine))).touch()
		}
	}
	runtime.KeepAlive(sink) // or the loads would be optimised away
}

// A lookup is a Probe on its way through a table.
type lookup struct {
	table *table
	hash  uint32
	page  *page
	entry *entry // the first with this hash, which is nearly always the member's
}

func (l *lookup) findEntry() {
	if s := l.page.items[l.page.seek(l.hash, l.page.home(l.hash))]; s.ref != 0 {
		l.entry = l.table.entry(int(s.ref - 1))
	}
}

// partsOf returns the table of a large collection, or the pack of a compact one.
func partsOf(v object.Value) (*table, pack) {
	switch v := v.(type) {
	case *Hash:
		return v.table, v.pack
	case *Set:
		return v.table, v.pack
	case *SortedSet:
		return v.scores, v.order.root.pack
	}
	return nil, nil
}

// touch reads a byte of each cache line, as far as a search is likely to go.
func (p pack) touch() (sum byte) {
	p = p[:min(len(p), maxWeight)]
	for off := len(p) - 1; off > -cacheLine && len(p) > 0; off -= cacheLine {
		sum += p[max(off, 0)]
	}
	return sum
}
