package model

import (
	"math/bits"
	"strconv"

	"github.com/anishathalye/porcupine"
)

// FilterItems is how many items a Filter knows: the numbers from 0.
const FilterItems = 12

// Filter is the model of a filter that was reserved with so low an error rate
// that it is a set, and of its rebuilds.
//
// Its GETORLOCK is of a key that is never filled. The reply is cut to "ABSENT" or
// "PASSED".
func Filter() porcupine.Model { return of(filter{}) }

type filter struct {
	items    itemSet
	building bool
	buildID  uint64 // 0 if no client has seen it
	built    itemSet
}

type itemSet uint64

func setOf(items ...string) (set itemSet) {
	for _, item := range items {
		set |= 1 << number(item)
	}
	return set
}

func (f filter) holds(item string) bool { return f.items&setOf(item) != 0 }

func (f filter) Age(Span) []filter { return []filter{f} }

func (f filter) Equal(other filter) bool { return f == other }

func (f filter) Do(c Command, seen string, _ Span) []outcome[filter] {
	switch item := c[len(c)-1]; c[0] {
	case "BF.ADD":
		added := !f.holds(item)
		if f.items |= setOf(item); f.building {
			f.built |= setOf(item)
		}
		return only(f, bit(added))
	case "BF.EXISTS":
		return only(f, bit(f.holds(item)))
	case "BF.CHECK": // a node that cannot tell lets the item through
		return []outcome[filter]{{f, bit(f.holds(item))}, {f, "1"}}
	case "GETORLOCK":
		if f.holds(item) {
			return only(f, "PASSED")
		}
		return only(f, "ABSENT")
	case "BF.REBUILD":
		return f.rebuild(c, seen)
	}
	panic("a filter has no " + c[0])
}

func (f filter) rebuild(c Command, seen string) []outcome[filter] {
	switch {
	case c[1] == "BEGIN":
		return only(filter{items: f.items, building: true, buildID: number(seen)}, strconv.FormatUint(number(seen), 10))
	case !f.building || f.buildID != number(c[3]):
		return only(f, "-ERR")
	case c[1] == "ADD":
		added := setOf(c[4:]...) &^ f.built
		f.built |= added
		return only(f, strconv.Itoa(bits.OnesCount64(uint64(added))))
	case c[1] == "COMMIT":
		return only(filter{items: f.built}, "OK")
	}
	return only(filter{items: f.items}, "OK")
}
