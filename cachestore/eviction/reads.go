package eviction

import (
	"encoding/binary"

	"github.com/corral-cache/corral/cachestore/table"
)

// An address is a key's database above its hash. It finds the key on any node, or
// very rarely another key, which is good enough for counting reads.
type address uint64

const addressBits = table.HashBits + 4

func addressOf(db int, hash uint64) address { return address(uint64(db)<<table.HashBits | hash) }

func (a address) db() int      { return int(a>>table.HashBits) % Databases }
func (a address) hash() uint64 { return uint64(a) & (1<<table.HashBits - 1) }

// at finds the value at an address.
func (ts *Tables) at(a address) (candidate, bool) {
	for hash, entry := range ts[a.db()].From(a.hash()) {
		return candidate{entry, a}, hash == a.hash()
	}
	return candidate{}, false
}

// visit goes through the entries from the cursor on, and moves it past them, until do
// returns false or it has been round all the databases.
func (ts *Tables) visit(cursor *address, do func(candidate) bool) {
	start := *cursor
	for step := range Databases + 1 {
		db := cursor.db()
		for hash, entry := range ts[db].From(cursor.hash()) {
			if step == Databases && hash >= start.hash() {
				return
			}
			at := addressOf(db, hash)
			*cursor = at + 1
			if !do(candidate{entry, at}) {
				return
			}
		}
		*cursor = addressOf(db+1, 0)
	}
}

const reportStep = 1 << 16

// TakeReads moves the counts of the next stretch of keys into a report for the leader.
func (e *Evictor) TakeReads(values Tables) (report []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	left := reportStep
	values.visit(&e.reported, func(c candidate) bool {
		if reads := c.Reads() - headStart; reads > 0 {
			c.AddReads(-reads)
			report = binary.LittleEndian.AppendUint64(report, uint64(c.address)<<8|uint64(reads))
		}
		left--
		return left > 0
	})
	return report
}

// AddReads counts a report from TakeReads.
func AddReads(values Tables, report []byte) {
	for ; len(report) >= 8; report = report[8:] {
		word := binary.LittleEndian.Uint64(report)
		if c, held := values.at(address(word >> 8)); held {
			c.AddReads(int(uint8(word)))
		}
	}
}
