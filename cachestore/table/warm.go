package table

import (
	"bytes"
	"runtime"

	"github.com/corral-cache/corral/cachestore/object"
)

// A Hint says where a key probably is, which spares its lookup the index. A wrong
// one costs only time, but none may be kept past a Compact. The zero Hint is none.
type Hint struct {
	table *Table
	at    ref
}

// hinted returns key's record, if h points at it.
func (t *Table) hinted(h Hint, key []byte) record {
	if h.table == t {
		if rec := t.arena.at(h.at); rec.kind() != object.None && bytes.Equal(rec.key(), key) {
			return rec
		}
	}
	return nil
}

// Object returns the object that h points at, if any. It is for warming that in
// turn: it may have expired, or be another key's.
func (h Hint) Object() object.Value {
	if h.table != nil {
		if rec := h.table.arena.at(h.at); rec.kind() != object.None && rec.flags()&boxed != 0 {
			return h.table.boxes.at(rec.box()).object
		}
	}
	return nil
}

// WarmBatch is the most keys that Warm takes.
const WarmBatch = 64

// Warm pulls the slots and then the records of these keys into the processor's
// cache, and gives each key a hint. The loads of one pass do not depend on each
// other, so their misses overlap, where lookups would take them one at a time.
func (t *Table) Warm(keys [][]byte, hints *[WarmBatch]Hint) {
	var (
		hashes [WarmBatch]uint64
		lines  [3 * WarmBatch]*byte
		sink   uint64
	)
	for i, key := range keys {
		hashes[i], hints[i] = t.Hash(key), Hint{}
	}
	for _, hash := range hashes[:len(keys)] {
		if s := t.index.shard(hash); s.count != 0 {
			sink += s.slots[s.home(tagOf(hash))]
		}
	}
	n := 0
	for i, hash := range hashes[:len(keys)] {
		s, tag := t.index.shard(hash), tagOf(hash)
		if s.count == 0 {
			continue
		}
		if at := s.seek(tag); s.matches(at, tag) {
			hints[i] = Hint{t, ref(s.slots[at] & refMask)}
			rec := t.arena.at(hints[i].at)
			lines[n], lines[n+1], lines[n+2] = &rec[0], &rec[min(64, len(rec)-1)], &rec[min(128, len(rec)-1)]
			n += 3
		}
	}
	for _, line := range lines[:n] {
		sink += uint64(*line)
	}
	runtime.KeepAlive(sink) // or the loads would be optimised away
}
