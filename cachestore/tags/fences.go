package tags

import (
	"cmp"

	"github.com/tidwall/btree"
	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// Fences close this race, for all databases:
//
//  1. A reader is granted a token for a list page, and its query reads a row.
//  2. A writer updates the row, and deletes the row's tag, which nothing carries yet.
//  3. The reader comes back to store the page, and only now names the tag.
//
// Tokens only grow. So step 2 records the last token that has been granted, and step 3 finds
// that its own is no newer.
//
// A record is needed only while such a token can still fill. If the records outgrow their share
// of the memory before that, the oldest is dropped and its token becomes the floor. Any tag may
// have been deleted since a token that is not above the floor.
type Fences struct {
	// records leads from the id of a tag to two tokens: the last before the tag was deleted, and
	// the last before it was deleted or invalidated. The floor is a deletion under floorID.
	records *table.Table
	// byAge orders the records, but for the floor, by their second token. No snapshot holds it.
	byAge *btree.BTreeG[fenceAge]
}

type fence struct{ deleted, latest uint64 }

type fenceAge struct{ token, id uint64 }

const (
	floorID   = 0
	fenceSize = 16
)

// NewFences returns the Fences whose records are in a table.
func NewFences(records *table.Table) *Fences {
	older := func(a, b fenceAge) bool { return cmp.Or(cmp.Compare(a.token, b.token), cmp.Compare(a.id, b.id)) < 0 }
	fs := &Fences{records, btree.NewBTreeGOptions(older, btree.Options{NoLocks: true})}
	for _, e := range records.From(0) {
		if id := be.Uint64(e.Key()); id != floorID {
			fs.byAge.Set(fenceAge{fs.get(id).latest, id})
		}
	}
	return fs
}

// ValidFence reports whether an entry from a snapshot can be in the table of fences.
func ValidFence(key, value []byte) bool { return len(key) == 8 && len(value) == fenceSize }

// fenceID hashes a tag, so that a long one takes no more room. If two tags ever had the same
// id, a fill would be refused for nothing, and none would be let through.
func fenceID(db int, name []byte) uint64 { return max(xxh3.HashSeed(name, uint64(db)), floorID+1) }

func fenceKey(id uint64, space *[8]byte) []byte { return be.AppendUint64(space[:0], id) }

func (fs *Fences) get(id uint64) fence {
	var it table.Item
	if !fs.records.Get(fenceKey(id, new([8]byte)), &it, false) {
		return fence{}
	}
	return fence{be.Uint64(it.Value), be.Uint64(it.Value[8:])}
}

func (fs *Fences) put(id uint64, f fence) {
	value := be.AppendUint64(be.AppendUint64(make([]byte, 0, fenceSize), f.deleted), f.latest)
	fs.records.Put(fenceKey(id, new([8]byte)), &table.Item{Kind: object.String, Value: value})
}

// Add records that a tag was deleted or invalidated after token, and keeps the records within
// limit bytes. An empty name stands for every tag of the database.
func (fs *Fences) Add(db int, name []byte, effect Effect, token uint64, limit int64) {
	id := fenceID(db, name)
	f := fs.get(id)
	fs.byAge.Delete(fenceAge{f.latest, id})
	fs.byAge.Set(fenceAge{token, id})
	f.latest = token
	if effect == Delete {
		f.deleted = token
	}
	fs.put(id, f)
	// Each call adds one record and can drop two, which also brings them under a lowered limit.
	for dropped := 0; dropped < 2 && fs.Size() > limit && fs.byAge.Len() > 0; dropped++ {
		floor := fs.dropOldest()
		fs.put(floorID, fence{floor, floor})
	}
}

func (fs *Fences) dropOldest() (token uint64) {
	oldest, _ := fs.byAge.PopMin()
	fs.records.Delete(fenceKey(oldest.id, new([8]byte)))
	return oldest.token
}

// Since returns the strongest effect that any of these tags has had since token was granted.
func (fs *Fences) Since(token uint64, db int, names [][]byte) Effect {
	if len(names) == 0 || fs.records.Len() == 0 {
		return None
	}
	effect := max(fs.get(floorID).since(token), fs.get(fenceID(db, nil)).since(token))
	for _, name := range names {
		effect = max(effect, fs.get(fenceID(db, name)).since(token))
	}
	return effect
}

func (f fence) since(token uint64) Effect {
	switch {
	case token <= f.deleted:
		return Delete
	case token <= f.latest:
		return Invalidate
	}
	return None
}

// Len counts the records.
func (fs *Fences) Len() int { return fs.records.Len() }

// Size is what the records count for against the memory limit.
func (fs *Fences) Size() int64 { return fs.records.Usage().Total() + fs.IndexSize() }

// IndexSize is the part of Size that is not in the table.
func (fs *Fences) IndexSize() int64 { return int64(fs.byAge.Len()) * rules.TagFenceAge }

// Obsolete reports whether Prune would drop anything.
func (fs *Fences) Obsolete(oldestToken uint64) bool {
	floor := fs.get(floorID).latest
	return floor != 0 && floor < oldestToken || fs.hasRecordBefore(oldestToken)
}

func (fs *Fences) hasRecordBefore(token uint64) bool {
	oldest, found := fs.byAge.Min()
	return found && oldest.token < token
}

// Prune drops up to limit records that fence only tokens before the oldest that can still fill.
func (fs *Fences) Prune(oldestToken uint64, limit int) {
	if fs.get(floorID).latest < oldestToken {
		fs.records.Delete(fenceKey(floorID, new([8]byte)))
	}
	for ; limit > 0 && fs.hasRecordBefore(oldestToken); limit-- {
		fs.dropOldest()
	}
}
