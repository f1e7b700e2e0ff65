package cachestore

import (
	"encoding/binary"

	"github.com/corral-cache/corral/cachestore/claims"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

const (
	// MaxClaims bounds the claims of all databases together.
	MaxClaims = 200_000
	// claimShare lets claims take a twentieth of the memory.
	claimShare = 20
	// claimSample is how many claims are compared, to find an old one to drop.
	claimSample = 16
)

// Claims keeps a claims.Claim for each key of a database that a plain read has missed under
// AUTO. They are made in hold.go, and a write ends them through fence.go.
//
// A claim is stored under its key's hash, so that long junk takes no more room than a real
// key. Two keys that share a hash cost each other one delay at worst.
type Claims struct{ t *Txn }

// Claims returns the claims of the selected database.
func (t *Txn) Claims() Claims { return Claims{t} }

func (cs Claims) name(key []byte) (name [8]byte) {
	binary.LittleEndian.PutUint64(name[:], cs.t.Hash(key))
	return name
}

func (cs Claims) get(key []byte) (c claims.Claim, found bool) {
	tab := cs.t.db.tables[claimSpace]
	if tab.Len() == 0 {
		return c, false
	}
	var it Item
	if name := cs.name(key); !tab.Get(name[:], &it, false) {
		return c, false
	}
	return claims.Parse(it.Value), true
}

func (cs Claims) put(key []byte, c claims.Claim) {
	t, name := cs.t, cs.name(key)
	it := Item{Kind: object.String, Value: c.Bytes(), Deadline: c.Deadline()}
	t.Work(rules.EntrySteps)
	t.store.Checksum.addItem(&it)
	was, _ := t.db.tables[claimSpace].Put(name[:], &it)
	if was == object.None && cs.overLimit() {
		cs.dropOld(t.Hash(key))
	}
}

// release follows any write of key. If that left the key missing, the next read claims it.
func (cs Claims) release(key []byte) {
	c, _ := cs.get(key)
	if c.State == claims.Free {
		return
	}
	turn := cs.turn(key, 0, 0)
	turn.leave(c)
	turn.callNext()
	c.State = claims.Free
	cs.put(key, c)
	cs.t.notify(key, LoadEvent)
}

// forget follows the storing of a value or a marker, which ends the key's round.
func (cs Claims) forget(key []byte) {
	if cs.t.db.tables[claimSpace].Len() > 0 {
		cs.remove(key)
	}
}

func (cs Claims) remove(key []byte) {
	if _, found := cs.get(key); found {
		cs.release(key)
		name := cs.name(key)
		cs.t.db.tables[claimSpace].Delete(name[:])
	}
}

// clear ends all claims, as if each key had been written.
func (cs Claims) clear() {
	t := cs.t
	if t.db.tables[claimSpace].Len() == 0 {
		return
	}
	t.clear(claimSpace)
	for _, g := range t.Guards().All() {
		t.Guards().edit(g, g.ForgetPlain)
	}
}

func (cs Claims) overLimit() bool {
	s := cs.t.store
	count, bytes := s.sum(claimSpace)
	limit := s.Settings.MaxMemory
	return count > MaxClaims || limit != 0 && bytes > limit/claimShare
}

// dropOld drops the oldest of the claims that follow a hash, in the database that has most.
// A new claim is never refused for room, or a flood of junk would leave real keys unprotected.
func (cs Claims) dropOld(hash uint64) {
	var tab *table.Table
	for _, other := range cs.t.store.tablesOf(claimSpace) {
		if tab == nil || other.Len() > tab.Len() {
			tab = other
		}
	}
	var oldest [8]byte
	var deadline int64
	seen := 0
	for e := range tab.Around(hash << (64 - table.HashBits)) {
		if d := e.Item().Deadline; seen == 0 || d < deadline {
			oldest, deadline = [8]byte(e.Key()), d
		}
		seen++
		if seen == claimSample {
			break
		}
	}
	cs.t.Work(rules.EntrySteps * seen)
	tab.Delete(oldest[:])
}
