package writes

import (
	"sync"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/peer"
)

// An Inbox holds the batches that followers have sent to the leader: from each,
// at most one that is whole and one that is still arriving.
type Inbox struct {
	mu       sync.Mutex
	whole    map[raft.ServerID]entry.Rope
	arriving map[raft.ServerID]arrival
}

type arrival struct {
	batch  uint64
	pieces entry.Rope
}

// Put refuses a piece that does not follow the one before.
func (in *Inbox) Put(f peer.Forward) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.whole == nil {
		in.whole = map[raft.ServerID]entry.Rope{}
	}
	if in.arriving == nil {
		in.arriving = map[raft.ServerID]arrival{}
	}
	from := raft.ServerID(f.From)
	a := in.arriving[from]
	if f.Index == 0 {
		a = arrival{batch: f.Batch}
	}
	if a.batch != f.Batch || len(a.pieces) != f.Index {
		return false
	}
	a.pieces = append(a.pieces, f.Piece)
	if f.Last {
		delete(in.arriving, from)
		in.whole[from] = a.pieces
	} else {
		in.arriving[from] = a
	}
	return true
}

// Take removes the batches that are whole, and returns them by sender.
func (in *Inbox) Take() map[raft.ServerID]entry.Rope {
	in.mu.Lock()
	defer in.mu.Unlock()
	whole := in.whole
	in.whole = nil
	return whole
}

// Discard empties the inbox.
func (in *Inbox) Discard() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.whole, in.arriving = nil, nil
}
