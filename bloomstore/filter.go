// Package bloomstore holds Bloom filters that grow without losing their error
// rate, know when they may lack an item, and can be rebuilt beside themselves.
//
// It has no locks: any number of readers may share a filter, or one writer.
package bloomstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// The reasons for refusing to make or grow a filter.
var (
	ErrFull     = errors.New("non scaling filter is full")
	ErrTooLarge = fmt.Errorf("a filter is limited to %d GiB and %d layers", MaxSize>>30, MaxLayers)
	ErrNoMemory = errors.New("not enough memory for the filter")
)

// A Filter is a scalable Bloom filter: a list of layers, of which all but the
// last are full.
type Filter struct {
	spec     Spec
	layers   []layer
	count    int64
	capacity int64
	size     int64
	reason   Reason
}

// New returns an empty filter, unless it would take more than room bytes.
func New(spec Spec, room int64) (*Filter, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	f := &Filter{spec: spec}
	if err := f.grow(room); err != nil {
		return nil, err
	}
	return f, nil
}

// Has reports whether item was probably added. False is certain.
func (f *Filter) Has(item []byte) bool {
	var buffer [maxHashes]uint64
	return f.has(f.locate(item, &buffer))
}

// MayContain is false only if the filter is complete and lacks item.
func (f *Filter) MayContain(item []byte) bool { return f.reason != Complete || f.Has(item) }

// Add adds item, and reports whether it was new. It may grow the filter by up
// to room bytes. A filter that has to refuse an item turns incomplete.
func (f *Filter) Add(item []byte, room int64) (bool, error) {
	var buffer [maxHashes]uint64
	locations := f.locate(item, &buffer)
	if f.has(locations) {
		return false, nil
	}
	if f.count == f.capacity {
		if err := f.grow(room); err != nil {
			f.MarkIncomplete(Refused)
			return false, err
		}
		locations = f.locate(item, &buffer)
	}
	f.last().add(locations)
	f.count++
	return true, nil
}

// locate returns enough locations for the last layer, which needs the most.
func (f *Filter) locate(item []byte, buffer *[maxHashes]uint64) []uint64 {
	locations := buffer[:f.last().hashes]
	locate(item, locations)
	return locations
}

// has starts with the last layers, which hold most of the items.
func (f *Filter) has(locations []uint64) bool {
	for i := range f.layers {
		if f.layers[len(f.layers)-1-i].has(locations) {
			return true
		}
	}
	return false
}

func (f *Filter) last() *layer { return &f.layers[len(f.layers)-1] }

func (f *Filter) grow(room int64) error {
	if len(f.layers) > 0 && f.spec.Expansion == 0 {
		return ErrFull
	}
	next := f.spec.shape(len(f.layers))
	if len(f.layers) == MaxLayers || f.size+next.size() > MaxSize {
		return ErrTooLarge
	}
	if next.size() > room {
		return ErrNoMemory
	}
	f.layers = append(f.layers, newLayer(next))
	f.capacity += next.capacity
	f.size += next.size()
	return nil
}

// Growth returns the bytes by which the filter would grow if it were given these items.
// It may count too much where an item is repeated.
func (f *Filter) Growth(items [][]byte) (bytes int64) {
	free := f.capacity - f.count
	if int64(len(items)) <= free || f.spec.Expansion == 0 {
		return 0
	}
	for _, item := range items {
		if !f.Has(item) {
			free--
		}
	}
	for n := len(f.layers); free < 0 && n < MaxLayers; n++ {
		next := f.spec.shape(n)
		free += next.capacity
		bytes += next.size()
	}
	return bytes
}

// Spec returns what the filter was made from.
func (f *Filter) Spec() Spec { return f.spec }

// Count returns how many adds found their item new.
func (f *Filter) Count() int64 { return f.count }

// Capacity returns the count at which the filter must grow.
func (f *Filter) Capacity() int64 { return f.capacity }

// Layers returns the number of layers.
func (f *Filter) Layers() int { return len(f.layers) }

// Kind returns [object.Filter].
func (f *Filter) Kind() object.Kind { return object.Filter }

// Size returns the bytes held.
func (f *Filter) Size() int64 { return f.size }

// Clone copies no bits: whichever side is added to first copies its last layer.
func (f *Filter) Clone() object.Value { return f.clone() }

func (f *Filter) clone() *Filter {
	f.last().shared = true
	clone := *f
	clone.layers = slices.Clone(f.layers)
	return &clone
}
