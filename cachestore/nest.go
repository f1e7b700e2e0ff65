package cachestore

import (
	"encoding/binary"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/object"
)

// A caller names only the load that it is directly inside. But a place to borrow, or its own
// key, may lie further out. So each nested load has a record of the loads around it. Like a
// place, the record outlives a fenced token: it lasts until the load reports or its lock ends.

// maxAround bounds a record, which keeps the nearest loads.
const maxAround = 16

// nests keeps those records for a database.
type nests struct{ t *Txn }

// around returns the loads that a load with this parent is inside, nearest first.
func (n nests) around(parent Parent) []guards.LoadID {
	if parent.Token == 0 {
		return nil
	}
	id := guards.LoadID{Token: parent.Token, Key: n.t.Hash(parent.Key)}
	all := append([]guards.LoadID{id}, n.of(id)...)
	return all[:min(len(all), maxAround)]
}

// of returns the loads around one that is running.
func (n nests) of(id guards.LoadID) []guards.LoadID {
	var it Item
	if !n.t.find(nestSpace, pack(id), &it, false) {
		return nil
	}
	all := make([]guards.LoadID, len(it.Value)/binary.Size(id))
	_, _ = binary.Decode(it.Value, binary.LittleEndian, all) // it is long enough
	return all
}

// put records what a load is inside, if anything, until its lock ends.
func (n nests) put(load *guards.Load) {
	if len(load.Inside) > 0 {
		n.t.db.tables[nestSpace].Put(pack(load.ID), &Item{Kind: object.String, Value: pack(load.Inside...), Deadline: load.Until})
	}
}

func (n nests) forget(id guards.LoadID) {
	if tab := n.t.db.tables[nestSpace]; tab.Len() > 0 {
		tab.Delete(pack(id))
	}
}

func pack(ids ...guards.LoadID) []byte {
	packed, _ := binary.Append(nil, binary.LittleEndian, ids) // a LoadID has a fixed size
	return packed
}
