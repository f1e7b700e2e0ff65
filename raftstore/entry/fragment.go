package entry

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/corral-cache/corral/raftstore/datadir"
)

// MaxSize is about the most that Raft is given at once. Raft counts entries,
// not bytes, so this is what bounds its messages, its queues and its syncs.
const MaxSize = 256 << 10

const fragmentHeader = entryHeader + 24

// Split yields an entry as it is, or in fragments if it is larger than MaxSize.
func Split(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(data) <= MaxSize {
			yield(data)
			return
		}
		id, offset := rand.Uint64(), 0
		for chunk := range slices.Chunk(data, MaxSize) {
			fragment := append(make([]byte, 0, fragmentHeader+len(chunk)), datadir.Format, kindFragment)
			for _, n := range []uint64{id, uint64(offset), uint64(len(data))} {
				fragment = binary.LittleEndian.AppendUint64(fragment, n)
			}
			if !yield(append(fragment, chunk...)) {
				return
			}
			offset += len(chunk)
		}
	}
}

// A Joiner puts fragments together again. It is part of the replicated state,
// since a snapshot can fall between two fragments.
type Joiner struct {
	ID   uint64 `json:"id,omitempty"`
	Data []byte `json:"data,omitempty"`
}

// Add takes the log's next entry, and reports whether that completes one. An
// entry whose leader fell before its last fragment is dropped.
func (j *Joiner) Add(data []byte) (whole []byte, ok bool) {
	if len(data) < fragmentHeader || data[0] != datadir.Format || data[1] != kindFragment {
		*j = Joiner{}
		return data, true
	}
	id := binary.LittleEndian.Uint64(data[entryHeader:])
	offset := binary.LittleEndian.Uint64(data[entryHeader+8:])
	total := binary.LittleEndian.Uint64(data[entryHeader+16:])
	if offset == 0 {
		*j = Joiner{ID: id}
	}
	if id != j.ID || offset != uint64(len(j.Data)) {
		*j = Joiner{}
		return nil, false
	}
	// Growing by doubling copies less than append does, and trusts no header.
	chunk := data[fragmentHeader:]
	if cap(j.Data)-len(j.Data) < len(chunk) {
		j.Data = slices.Grow(j.Data, int(min(total-offset, offset+2*MaxSize)))
	}
	j.Data = append(j.Data, chunk...)
	if uint64(len(j.Data)) < total {
		return nil, false
	}
	whole, *j = j.Data, Joiner{}
	return whole, true
}
