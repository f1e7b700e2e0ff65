package cachestore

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
func (s *Store) at(a address) (candidate, bool) {
	for hash, entry := range s.dbs[a.db()].tables[values].From(a.hash()) {
		return candidate{entry, a}, hash == a.hash()
	}
	return candidate{}, false
}

// A Cursor is a place in a round of all the databases.
type Cursor struct{ next address }

// sweep visits the entries of one space from the cursor on, and moves it past
// them, until visit returns false or the round is complete.
func (s *Store) sweep(space Space, c *Cursor, visit func(candidate) bool) {
	start := c.next
	for step := range Databases + 1 {
		db := c.next.db()
		for hash, entry := range s.dbs[db].tables[space].From(c.next.hash()) {
			if step == Databases && hash >= start.hash() {
				return
			}
			at := addressOf(db, hash)
			if c.next = at + 1; !visit(candidate{entry, at}) {
				return
			}
		}
		c.next = addressOf(db+1, 0)
	}
}

const reportStep = 1 << 16

// TakeReads moves the counts of the next stretch of keys into a report for the
// leader. Counts matter only near the limit, and add up until then. It may run
// beside readers.
func (s *Store) TakeReads(c *Cursor) (report []byte) {
	if !s.nearLimit() {
		return nil
	}
	left := reportStep
	s.sweep(values, c, func(c candidate) bool {
		if reads := c.Reads() - headStart; reads > 0 {
			c.AddReads(-reads)
			report = binary.LittleEndian.AppendUint64(report, uint64(c.address)<<8|uint64(reads))
		}
		left--
		return left > 0
	})
	return report
}

// AddReads counts a follower's report. It may run beside readers.
func (s *Store) AddReads(report []byte) {
	for ; len(report) >= 8; report = report[8:] {
		word := binary.LittleEndian.Uint64(report)
		if c, held := s.at(address(word >> 8)); held {
			c.AddReads(int(uint8(word)))
		}
	}
}
