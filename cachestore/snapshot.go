package cachestore

import (
	"fmt"
	"math"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// A Snapshot is a Store as it was at one moment. The store goes on being written.
//
// Its encoding is the header, then for each table that is not empty a 1, the
// database, the space, its items and a kind of None; then a 0. The header starts with
// the negated version of the rules. Under rules 1 it starts with the time instead,
// which is never negative.
type Snapshot struct {
	header header
	walks  []walk
	lock   sync.Locker
	batch  table.Batch
}

type header struct {
	seed, lastToken uint64
	micros, offset  int64
	settings        Settings
	rules           rules.Version
	checksum        uint64
}

type walk struct {
	db    int
	space Space
	*table.Walk
}

// Snapshot counts as a write. The snapshot takes lock, which must exclude all
// other use of the store, for a moment at a time. It must be released before
// the next is taken.
func (s *Store) Snapshot(lock sync.Locker) *Snapshot {
	snap := &Snapshot{header: header{s.seed, s.lastToken, s.micros, s.offset, s.Settings, s.rules, s.Checksum.sum}, lock: lock}
	s.eachTable(func(db int, space Space, t *table.Table) {
		if t.Len() > 0 {
			snap.walks = append(snap.walks, walk{db, space, t.Walk()})
		}
	})
	return snap
}

// next runs the first walk to its end.
func (snap *Snapshot) next(visit func(key []byte, it *Item)) {
	for more := true; more; {
		snap.lock.Lock()
		more = snap.walks[0].Next(&snap.batch)
		snap.lock.Unlock()
		for key, it := range snap.batch.All() {
			visit(key, it)
		}
	}
	snap.walks = snap.walks[1:]
}

// Rules are those that the store was under.
func (snap *Snapshot) Rules() rules.Version { return snap.header.rules }

// Release ends the snapshot, read or not.
func (snap *Snapshot) Release() {
	for len(snap.walks) > 0 {
		snap.next(func([]byte, *Item) {})
	}
}

// Encode writes the snapshot, which uses it up.
func (snap *Snapshot) Encode(e *object.Encoder) {
	if snap.Rules() >= rules.V2 {
		e.Int(-int64(snap.Rules()))
		e.Uint(snap.header.checksum)
		e.Int(snap.header.offset)
	}
	e.Int(snap.header.micros)
	snap.header.encode(e)
	for len(snap.walks) > 0 {
		e.Bool(true)
		snap.walks[0].encode(e)
		snap.next(func(key []byte, it *Item) { encodeItem(e, key, it) })
		e.Len(int(object.None))
	}
	e.Bool(false)
}

// Digest uses the snapshot up to hash all of it but the time, which moves with
// every tick. Equal states have equal digests, however their records lie.
func (snap *Snapshot) Digest() string {
	hasher := xxh3.New()
	e := object.NewEncoder(hasher)
	var sum xxh3.Uint128
	add := func() {
		_ = e.Flush() // a hasher does not fail
		h := hasher.Sum128()
		sum.Hi, sum.Lo = sum.Hi+h.Hi, sum.Lo+h.Lo
		hasher.Reset()
	}
	snap.header.encode(e)
	add()
	for len(snap.walks) > 0 {
		snap.next(func(key []byte, it *Item) {
			snap.walks[0].encode(e)
			encodeItem(e, key, it)
			add()
		})
	}
	return fmt.Sprintf("%x", sum.Bytes())
}

func (h header) encode(e *object.Encoder) {
	e.Uint(h.seed)
	e.Uint(h.lastToken)
	e.Int(h.settings.MaxMemory)
	e.Len(int(h.settings.Evict))
}

func (w walk) encode(e *object.Encoder) {
	e.Len(w.db)
	e.Len(int(w.space))
}

func encodeItem(e *object.Encoder, key []byte, it *Item) {
	e.Len(int(it.Kind))
	e.Bytes(key)
	e.Int(it.Deadline)
	if it.Kind != object.String {
		it.Object.Encode(e)
		return
	}
	if it.Label == nil {
		e.Len(int(it.Flags))
	} else {
		e.Len(int(it.Flags | table.Tagged))
		e.Bytes(it.Label)
	}
	if it.Flags&table.Timed != 0 {
		e.Int(it.FreshUntil)
		e.Len(int(it.Window))
		e.Len(int(it.Lead))
	}
	if it.Object != nil {
		it.Object.Encode(e)
	} else {
		e.Bytes(it.Value)
	}
}

// Decode reads a snapshot into a new Store.
func Decode(d *object.Decoder) (*Store, error) {
	s := New()
	s.micros = d.Int()
	if s.micros < 0 {
		s.rules = rules.Version(min(uint64(-s.micros), math.MaxUint8))
		if err := s.rules.Check(); err != nil {
			return nil, err
		}
		s.Checksum.sum, s.offset, s.micros = d.Uint(), d.Int(), d.Int()
	}
	if s.micros < 0 {
		d.Failf("its time, %d, is negative", s.micros)
	}
	s.reset(d.Uint())
	s.lastToken, s.Settings = d.Uint(), Settings{d.Int(), Policy(d.Len(int(LastPolicy)))}
	for d.Bool() {
		db := &s.dbs[d.Len(Databases-1)]
		db.decodeTable(d, Space(d.Len(int(spaces)-1)))
	}
	for i := range s.dbs {
		s.dbs[i].checkFilterNames(d)
		s.dbs[i].checkTagNames(d)
	}
	if err := d.Err(); err != nil {
		s.Release()
		return nil, err
	}
	s.linkFences()
	for i := range s.dbs {
		s.restoreGuards(i)
	}
	return s, nil
}

// restoreGuards rebuilds what is derived from a database's guards, since no snapshot holds it.
func (s *Store) restoreGuards(index int) {
	db := &s.dbs[index]
	for _, e := range db.tables[guardSpace].From(0) {
		g := e.Item().Object.(*guards.Guard)
		s.indexGuard(index, g)
		db.preferences.Set(&g.Rule, g.Evict)
	}
	if db.preferences.Lookups() > 0 {
		db.applyPreferences(new(guards.Rule))
	}
}

func (db *database) decodeTable(d *object.Decoder, space Space) {
	var key, value []byte
	for {
		it := Item{Kind: object.Kind(d.Len(255))}
		if it.Kind == object.None {
			return
		}
		key, it.Deadline = d.Bytes(key), d.Int()
		decode, allowed := space.decoder(it.Kind)
		switch {
		case len(key) > table.MaxKey || !allowed:
			d.Failf("table %d cannot hold a value of kind %d under a key of %d bytes", space, it.Kind, len(key))
		case it.Kind == object.String:
			it.Flags = table.Flags(d.Len(int(table.ItemFlags | table.Tagged)))
			if it.Flags&table.Tagged != 0 {
				it.Flags, it.Label = it.Flags&^table.Tagged, d.Bytes(nil)
			}
			if it.Flags&table.Timed != 0 {
				it.FreshUntil, it.Window, it.Lead = d.Int(), int64(d.Len(loads.Forever)), int64(d.Len(loads.Forever))
			}
			value = d.Bytes(value)
			it.Value = value
		default:
			it.Object = decode(d)
		}
		if d.Err() == nil && !space.fits(key, &it) {
			d.Failf("table %d has a malformed entry under %.100q", space, key)
		}
		if d.Err() != nil {
			return
		}
		db.tables[space].Put(key, &it)
	}
}
