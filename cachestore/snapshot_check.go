package cachestore

import (
	"slices"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/claims"
	"github.com/corral-cache/corral/cachestore/feeds"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/kinds"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
)

// The checks here are what the rest of the package takes for granted of a table.

// decoder returns the function that reads a kind of value, and whether the space may hold that kind.
func (space Space) decoder(kind object.Kind) (object.DecodeFunc, bool) {
	switch {
	case space == valueSpace && kind <= object.MaxKind:
		return kinds.Table[kind].Decode, kinds.Table[kind].Name != ""
	case space == loadSpace:
		return loads.Decode, kind == object.Load
	case space == buildSpace:
		return bloomstore.DecodeBuild, kind == object.Build
	case space == guardSpace:
		return guards.Decode, kind == object.Guard
	}
	return nil, kind == object.String
}

// fits reports whether an item of the right kind has the right content.
func (space Space) fits(key []byte, it *Item) bool {
	if it.Label != nil && (!slices.Contains(taggedSpaces[:], space) || !tags.Label(it.Label).Valid()) {
		return false
	}
	switch space {
	case guardSpace:
		return it.Object.(*guards.Guard).Prefix == string(key) && it.Deadline == 0
	case tagSpace:
		return tags.ValidName(key, it.Value)
	case tagMarkSpace:
		return tags.ValidMark(key, it.Value)
	case tagFenceSpace:
		return tags.ValidFence(key, it.Value)
	case claimSpace:
		return len(key) == 8 && len(it.Value) == claims.Size
	case feedSpace:
		return feeds.Valid(it.Value)
	case watchSpace:
		return len(it.Value) == 16
	case retiredOrderSpace:
		return len(key) > 0 && len(it.Value) <= table.MaxKey || len(it.Value) == 2
	}
	return true
}

// checkTagNames fails unless the tags that have a name are those that something carries.
func (db *database) checkTagNames(d *object.Decoder) {
	if !db.tags.Valid() {
		d.Failf("the names of the tags do not match the keys that carry them")
	}
}

// checkFilterNames fails if a name in the list of filters leads to anything else.
func (db *database) checkFilterNames(d *object.Decoder) {
	for _, name := range db.tables[filterNameSpace].From(0) {
		var it Item
		db.tables[valueSpace].Get(name.Key(), &it, false)
		if it.Kind != object.Filter {
			d.Failf("the filter %.100q is missing", name.Key())
		}
	}
}
