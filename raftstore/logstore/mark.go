package logstore

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
)

// A mark is a file that says how far the log has been synced. Pebble can take
// damage near the end of its write-ahead log for a torn write, and drop what
// follows without a word; the mark shows that up. It is not synced itself, so it
// can lag, but it never runs ahead.
type mark struct{ file *os.File }

// openMark fails if a log that ends at last has lost entries.
func openMark(dir string, last uint64) (mark, error) {
	file, err := os.OpenFile(filepath.Join(dir, "synced"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return mark{}, err
	}
	var record [16]byte // the index, and its complement as a check
	_, err = file.ReadAt(record[:], 0)
	if index := binary.BigEndian.Uint64(record[:]); err == nil && index == ^binary.BigEndian.Uint64(record[8:]) && index > last {
		_ = file.Close()
		return mark{}, fmt.Errorf("it is damaged: it ends at entry %d, and had reached %d", last, index)
	}
	return mark{file}, nil
}

func (m mark) set(index uint64) error {
	var record [16]byte
	binary.BigEndian.PutUint64(record[:], index)
	binary.BigEndian.PutUint64(record[8:], ^index)
	_, err := m.file.WriteAt(record[:], 0)
	return err
}

// clear must come before the log's end is cut off.
func (m mark) clear() error {
	if err := m.set(0); err != nil {
		return err
	}
	return m.file.Sync()
}
