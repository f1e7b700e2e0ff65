package collection

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A dictionary is what a Hash and a Set have in common: distinct fields, with
// a value each or with none. It lives in a pack until it outgrows that, and in
// a table from then on.
type dictionary struct {
	pack   pack
	table  *table
	packed int32 // the fields in pack
	valued bool  // a value follows each field
	// integers means that the pack holds only integers, in ascending order.
	// Otherwise it is in the order of insertion.
	integers bool
	shared   bool // a clone can see pack, so it must not be written
}

// Len returns the number of fields.
func (d *dictionary) Len() int {
	if d.table != nil {
		return d.table.count
	}
	return int(d.packed)
}

// Size implements [object.Value].
func (d *dictionary) Size() int64 {
	return rules.DictionaryHeader + rules.BlockSize(len(d.pack)) + d.table.size()
}

// Encoding returns Redis's name for the present form.
func (d *dictionary) Encoding() string {
	switch {
	case d.table != nil:
		return "hashtable"
	case d.integers:
		return "intset"
	}
	return "listpack"
}

// Get returns the value of a field. In a set that is always empty.
func (d *dictionary) Get(field []byte) (value []byte, ok bool) {
	if d.table != nil {
		return d.table.get(field)
	}
	off, ok := d.find(field)
	if ok {
		_, value, _ = d.next(off)
	}
	return value, ok
}

// Delete removes a field, and reports whether it was there.
func (d *dictionary) Delete(field []byte) bool {
	if d.table != nil {
		_, had := d.table.delete(field)
		return had
	}
	off, had := d.find(field)
	if had {
		_, _, end := d.next(off)
		d.own()
		d.pack = d.pack.cut(off, end)
		d.packed--
	}
	return had
}

// All yields every field with its value.
func (d *dictionary) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) { d.all(yield) }
}

func (d *dictionary) all(yield func(field, value []byte) bool) {
	if d.table != nil {
		d.table.all(yield)
	}
	for off := 0; off < len(d.pack); {
		var field, value []byte
		field, value, off = d.next(off)
		if !yield(field, value) {
			return
		}
	}
}

// Scan visits count fields, or all of a compact collection, and returns the
// next cursor. A scan starts and ends at 0, and meets at least once every field
// that was there throughout.
func (d *dictionary) Scan(cursor uint64, count int, visit func(field, value []byte)) uint64 {
	if d.table != nil {
		return d.table.scan(cursor, count, visit)
	}
	for field, value := range d.all {
		visit(field, value)
	}
	return 0
}

// Pick returns a random field, of which there must be one.
func (d *dictionary) Pick(rng *rand.Rand) (field []byte) {
	pos := rng.IntN(d.Len())
	if d.table != nil {
		field, _ = d.table.at(pos)
		return field
	}
	for off := 0; pos >= 0; pos-- {
		field, _, off = d.next(off)
	}
	return field
}

// Sample yields count fields, chosen uniformly. Without repeats it yields no
// more than there are.
func (d *dictionary) Sample(rng *rand.Rand, count int, repeats bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) { d.sample(rng, count, repeats, yield) }
}

func (d *dictionary) sample(rng *rand.Rand, count int, repeats bool, yield func(field, value []byte) bool) {
	if d.table != nil {
		sample(rng, d.Len(), count, repeats, func(pos int) bool { return yield(d.table.at(pos)) })
		return
	}
	offsets := make([]int32, 1, compactFields)
	sample(rng, d.Len(), count, repeats, func(pos int) bool {
		for off := int(offsets[len(offsets)-1]); len(offsets) <= pos; {
			_, _, off = d.next(off)
			offsets = append(offsets, int32(off))
		}
		field, value, _ := d.next(int(offsets[pos]))
		return yield(field, value)
	})
}

// Encode implements [object.Value].
func (d *dictionary) Encode(e *object.Encoder) {
	e.Bool(d.table != nil)
	e.Bool(d.integers)
	e.Len(d.Len())
	for field, value := range d.all {
		e.Bytes(field)
		if d.valued {
			e.Bytes(value)
		}
	}
}

func (d *dictionary) decode(from *object.Decoder) {
	large := from.Bool()
	d.integers = from.Bool() && !d.valued
	var field, value []byte
	readValue := func() []byte {
		if d.valued {
			value = from.Bytes(value)
		}
		return value
	}
	if large {
		*d = dictionary{table: decodeTable(from, readValue), valued: d.valued}
		return
	}
	decodeEach(from, func() {
		field = from.Bytes(field)
		if !d.put(field, readValue()) {
			from.Failf(heldTwice)
		}
	})
}

func (d *dictionary) clone() dictionary {
	d.shared = true
	c := *d
	c.table = d.table.clone()
	return c
}

func (d *dictionary) own() {
	if d.shared {
		d.pack, d.shared = slices.Clone(d.pack), false
	}
}

// next returns the packed field that starts at off, and where its value ends.
func (d *dictionary) next(off int) (field, value []byte, end int) {
	field, end = d.pack.next(off)
	if d.valued {
		value, end = d.pack.next(end)
	}
	return field, value, end
}

// find returns where a field is in the pack, or else where it belongs.
func (d *dictionary) find(field []byte) (off int, ok bool) {
	if d.integers {
		return d.pack.findInteger(field)
	}
	// No compact item is long, so its first byte is its length.
	for p := d.pack; off < len(p); {
		end := off + int(p[off]) + 2
		if sameItem(p[off+1:end-1], field) {
			return off, true
		}
		off = end
		if d.valued {
			off += int(p[off]) + 2
		}
	}
	return off, false
}

// put stores a field, and reports whether it is new.
func (d *dictionary) put(field, value []byte) bool {
	if d.table == nil && max(len(field), len(value)) <= compactItemSize {
		d.integers = d.integers && isInteger(field)
		off, had := d.find(field)
		if had {
			d.replace(off, value)
			return false
		}
		if d.Len() < d.compactLen() {
			d.insert(off, field, value)
			return true
		}
	}
	d.expand()
	_, had := d.table.set(field, value)
	return !had
}

func (d *dictionary) compactLen() int {
	switch {
	case d.valued:
		return compactFields
	case d.integers:
		return compactIntegers
	}
	return compactMembers
}

func (d *dictionary) insert(off int, field, value []byte) {
	d.own()
	d.pack = d.pack.insert(off, nil, field)
	if d.valued {
		d.pack = d.pack.insert(off+framedSize(len(field)), nil, value)
	}
	d.packed++
}

func (d *dictionary) replace(off int, value []byte) {
	if !d.valued {
		return
	}
	d.own()
	_, old, end := d.next(off)
	if len(old) == len(value) {
		copy(old, value)
		return
	}
	start := end - framedSize(len(old))
	d.pack = d.pack.cut(start, end).insert(start, nil, value)
}

// expand moves the fields into a table, unless they are in one.
func (d *dictionary) expand() {
	if d.table != nil {
		return
	}
	t := newTable()
	for field, value := range d.all {
		t.set(field, value)
	}
	*d = dictionary{table: t, valued: d.valued}
}
