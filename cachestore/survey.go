package cachestore

import (
	"github.com/corral-cache/corral/cachestore/table"
)

// This file has what only an operator's view of the keyspace needs.

// Count returns how many tags are in use.
func (ts Tags) Count() int { return ts.t.db.tables[tagSpace].Len() }

// ScanUnevictable visits those of the first count keys that the policy does not let go.
// A key is markable if a guard's EVICT FIRST would change that.
func (t *Txn) ScanUnevictable(count int, visit func(key []byte, bytes int64, markable bool)) {
	usage := t.store.valueUsage()
	evictable, _ := t.store.evictable(&usage)
	for _, e := range t.db.tables[valueSpace].From(0) {
		if count == 0 {
			return
		}
		count--
		if tier := e.Tier(); !evictable.Has(tier) {
			visit(e.Key(), e.Size(), tier == table.Expiring && evictable.Has(table.Copies))
		}
	}
}
