package entry

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
)

// MaxSize is about the most that Raft is given at once. Raft counts entries,
// not bytes, so this is what bounds its messages, its queues and its syncs.
const MaxSize = 256 << 10

const fragmentHeader = entryHeader + 24

// Split yields a copy of an entry, in fragments if it is larger than MaxSize.
func Split(data Rope) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		total := data.Len()
		if total <= MaxSize {
			yield(bytes.Join(data, nil))
			return
		}
		rest, id := slices.Clone(data), rand.Uint64()
		for offset := 0; offset < total; offset += MaxSize {
			size := min(MaxSize, total-offset)
			fragment := append(make([]byte, 0, fragmentHeader+size), byte(rules.V1), kindFragment)
			for _, n := range []uint64{id, uint64(offset), uint64(total)} {
				fragment = binary.LittleEndian.AppendUint64(fragment, n)
			}
			if !yield(rest.cut(fragment, size)) {
				return
			}
		}
	}
}

// A Joiner puts fragments together again. It is part of the replicated state,
// since a snapshot can fall between two fragments.
type Joiner struct {
	ID   uint64 `json:"id"`
	Size uint64 `json:"size"`
	Data Rope   `json:"-"` // its pieces are never changed
}

// Add takes the log's next entry, and reports whether that completes one. An
// entry whose leader fell before its last fragment is dropped.
func (j *Joiner) Add(data []byte) (whole []byte, ok bool) {
	if len(data) < fragmentHeader || data[0] != byte(rules.V1) || data[1] != kindFragment {
		*j = Joiner{}
		return data, true
	}
	id := binary.LittleEndian.Uint64(data[entryHeader:])
	offset := binary.LittleEndian.Uint64(data[entryHeader+8:])
	total := binary.LittleEndian.Uint64(data[entryHeader+16:])
	if offset == 0 {
		*j = Joiner{ID: id}
	}
	if id != j.ID || offset != j.Size {
		*j = Joiner{}
		return nil, false
	}
	j.Data = append(j.Data, data[fragmentHeader:])
	j.Size += uint64(len(data) - fragmentHeader)
	if j.Size < total {
		return nil, false
	}
	pieces, size := slices.Clone(j.Data), j.Data.Len()
	*j = Joiner{}
	return pieces.cut(make([]byte, 0, size), size), true
}
