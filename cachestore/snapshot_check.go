package cachestore

import (
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
)

// The checks here are what the rest of the package takes for granted of a table.

func (space Space) holds(kind object.Kind) bool {
	switch space {
	case values:
		return kind <= object.Filter
	case loads:
		return kind == object.Load
	case builds:
		return kind == object.Build
	case guards:
		return kind == object.Guard
	}
	return kind == object.String
}

// fits reports whether an item of the right kind has the right content.
func (space Space) fits(key []byte, it *Item) bool {
	switch space {
	case guards:
		return it.Object.(*Guard).Prefix == string(key) && it.Deadline == 0
	case watches:
		return len(it.Value) == 16
	case retiredOrder:
		return len(key) > 0 && len(it.Value) <= table.MaxKey || len(it.Value) == 2
	}
	return true
}

// checkFilterNames fails if a name in the list of filters leads to anything else.
func (db *database) checkFilterNames(d *object.Decoder) {
	for _, name := range db.tables[filterNames].From(0) {
		var it Item
		if db.tables[values].Get(name.Key(), &it, false); it.Kind != object.Filter {
			d.Failf("the filter %.100q is missing", name.Key())
		}
	}
}
