package logstore

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A position says how far a store has come. It never goes back, although the log
// can get shorter.
type position struct {
	edits uint64 // the writes that were not appends: terms, votes and deletions
	last  uint64 // the log's last index
}

func (p position) before(other position) bool {
	return cmp.Or(cmp.Compare(p.edits, other.edits), cmp.Compare(p.last, other.last)) < 0
}

// A mark is a file that holds a position that has been synced. Damage near the end of a
// log looks like a torn write, after which the rest is dropped; the mark reveals that.
// It is not synced itself, so it can lag, but it never runs ahead.
type mark struct{ file vfs.File }

// markSize is that of a position and its checksum.
const markSize = 20

// openMark fails if a store that is at this position has lost writes.
func openMark(f folder, at position) (mark, error) {
	file, err := f.fs.OpenReadWrite(f.path("synced"), vfs.WriteCategoryUnspecified)
	if err != nil {
		return mark{}, err
	}
	var record [markSize]byte
	_, _ = file.ReadAt(record[:], 0) // a mark that is missing or torn proves nothing
	reached := position{binary.BigEndian.Uint64(record[:]), binary.BigEndian.Uint64(record[8:])}
	if record == reached.encode() && at.before(reached) {
		_ = file.Close()
		return mark{}, fmt.Errorf("%w: it ends at entry %d after %d other writes, and had reached entry %d after %d", errLost, at.last, at.edits, reached.last, reached.edits)
	}
	return mark{file}, nil
}

func (p position) encode() (record [markSize]byte) {
	binary.BigEndian.PutUint64(record[:], p.edits)
	binary.BigEndian.PutUint64(record[8:], p.last)
	binary.BigEndian.PutUint32(record[16:], crc32.ChecksumIEEE(record[:16]))
	return record
}

func (m mark) set(p position) error {
	record := p.encode()
	_, err := m.file.WriteAt(record[:], 0)
	return err
}
