package cachestore

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/table"
)

// KeptValues is AUTO as rules 1 have it, and serves nothing else. It keeps a plain SET's value
// past its ttl, and gives one GET at a time null, so that its caller reloads the key. Under
// rules 2 no value has the flag table.Auto.
type KeptValues struct{ t *Txn }

// KeptValues returns the kept values of the selected database.
func (t *Txn) KeptValues() KeptValues { return KeptValues{t} }

// keptTime is the stale window under a guard with no STALE.
const keptTime = 60_000

// keep gives a plain SET's item the aging of its guard.
func (k KeptValues) keep(g *guards.Guard, it *Item) {
	if !g.MeansAbsent(it.Value) {
		*it = g.OrStale(keptTime).NewItem(it.Value, k.t.Now, it.Deadline-k.t.Now, k.t.Rand)
		it.Flags |= table.Auto
	}
}

// Overdue reports whether a value is past the ttl that a plain SET gave it.
func (k KeptValues) Overdue(it *Item) bool {
	return it.Flags&table.Auto != 0 && k.t.reached(it.FreshUntil)
}

// Reload decides a plain GET of a value that is Overdue. Once per lock time that is Refresh.
func (k KeptValues) Reload(key []byte, it *Item) Decision {
	d := Decision{Status: Stale}
	_ = k.t.Loads().grant(key, it, &Ask{Lock: loads.DefaultLock, plain: true}, &d) // it fails only with no value to serve
	return d
}

// expireKeptValues runs once, as the rules rise to 2. It turns each kept value into a plain one
// with its own ttl. Where EXPIRE or PERSIST has moved the deadline since, that stands.
func (db *database) expireKeptValues() {
	values := db.tables[valueSpace]
	var keys [][]byte
	for e := range values.Flagged(table.Auto) {
		keys = append(keys, bytes.Clone(e.Key()))
	}
	for _, key := range keys {
		var kept Item
		values.Get(key, &kept, false)
		it := Item{Kind: kept.Kind, Flags: kept.Flags &^ (table.Timed | table.Auto), Value: kept.Value, Deadline: kept.Deadline}
		if kept.Deadline == kept.FreshUntil+kept.Window || kept.Deadline == 0 && kept.Window == loads.Forever {
			it.Deadline = kept.FreshUntil
		}
		values.Put(key, &it)
	}
}
