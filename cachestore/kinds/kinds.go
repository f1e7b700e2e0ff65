// Package kinds is the one table of the types of value that a key can hold. Snapshots,
// eviction, TYPE and keyspace notifications all read it.
package kinds

import (
	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/object"
)

// A Type describes one kind of value.
type Type struct {
	Name      string // the reply of TYPE
	Class     string // the letter of notify-keyspace-events that covers its commands
	Evictable bool
	Decode    object.DecodeFunc // a string needs none
}

// Table has a row for each kind. The row is empty for a kind that no key holds.
var Table = [object.MaxKind + 1]Type{
	object.None:      {"none", "g", false, nil},
	object.String:    {"string", "$", true, nil},
	object.Hash:      {"hash", "h", true, collection.DecodeHash},
	object.Set:       {"set", "s", true, collection.DecodeSet},
	object.SortedSet: {"zset", "z", true, collection.DecodeSortedSet},
	object.List:      {"list", "l", true, collection.DecodeList},
	object.Filter:    {"MBbloom--", "d", false, bloomstore.DecodeFilter},
}
