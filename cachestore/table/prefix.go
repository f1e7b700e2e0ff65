package table

import (
	"bytes"
	"iter"
	"runtime"
)

// Under yields the entries whose keys start with prefix, among those whose hash is at
// least from and below to. Their order may differ between nodes. The table must not
// change meanwhile.
func (t *Table) Under(prefix []byte, from, to uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if t.count == 0 {
			return
		}
		batch := make([]record, 0, WarmBatch)
		for hash, at := range t.index.from(from) {
			if hash >= to {
				break
			}
			batch = append(batch, t.arena.at(at))
			if len(batch) == WarmBatch {
				if !t.yieldUnder(prefix, batch, yield) {
					return
				}
				batch = batch[:0]
			}
		}
		t.yieldUnder(prefix, batch, yield)
	}
}

// yieldUnder touches all the records before it compares any. In order of hash each is a
// cache miss, and in a tight loop those overlap.
func (t *Table) yieldUnder(prefix []byte, batch []record, yield func(Entry) bool) bool {
	var sink byte
	for _, rec := range batch {
		sink += rec[keyLenAt] + rec[min(headerSize+len(prefix), len(rec))-1]
	}
	runtime.KeepAlive(sink) // or the loads would be optimised away
	for _, rec := range batch {
		if bytes.HasPrefix(rec.key(), prefix) && !yield(Entry{t, rec}) {
			return false
		}
	}
	return true
}
