package lua

import (
	"iter"
	"math"
	"slices"
)

// A Table iterates over its array and then over the other keys in the order in
// which they were added, so no order depends on a hash.
type Table struct {
	array   []Value // keys 1 to n; the last is never nil, and n+1 is never live in entries
	entries []entry // one whose value is nil keeps its place, so that next can go on from it
	index   *index
	dead    int // entries whose value is nil
	meta    *Table
	frozen  bool
}

type entry struct{ key, value Value }

// What is charged for memory. These are fixed, and not the sizes on one platform.
const (
	valueBytes = 24
	tableBytes = 96
	entryBytes = 2 * valueBytes
)

// smallTable is how many entries are searched without an index.
const smallTable = 8

// NewTable returns a table with room for so many array elements and other keys.
func (s *State) NewTable(elements, entries int) *Table {
	s.Step(20)
	s.Alloc(tableBytes + elements*valueBytes + entries*entryBytes)
	var t *Table
	if s.made < len(s.tables) {
		t = &s.tables[s.made]
		s.made++
	} else {
		t = new(Table)
	}
	t.array, t.entries = Reserve(t.array, elements), Reserve(t.entries, entries)
	return t
}

// reset empties t, and keeps the room that a small table needs.
func (t *Table) reset() { *t = Table{array: emptied(t.array), entries: emptied(t.entries)} }

func emptied[T any](list []T) []T {
	if cap(list) > 2*smallTable {
		return nil
	}
	clear(list) // what lies past the end was cleared as it left
	return list[:0]
}

// Value returns t as a Value; a nil t is nil.
func (t *Table) Value() Value {
	if t == nil {
		return Value{}
	}
	return Value{ref: t}
}

// Len is the # operator.
func (t *Table) Len() int { return len(t.array) }

// IsList reports whether t is known to have no keys but 1 to Len.
func (t *Table) IsList() bool { return len(t.entries) == 0 }

// Elements returns the values of the keys 1 to Len, which must not be changed.
func (t *Table) Elements() []Value { return t.array }

// Field returns the value of a key that the program itself names, free of charge.
func (t *Table) Field(name string) Value {
	if t == nil {
		return Value{}
	}
	return t.lookup(String(name))
}

func (t *Table) lookup(key Value) Value {
	if i := t.find(key); i >= 0 {
		return t.entries[i].value
	}
	return Value{}
}

func (t *Table) find(key Value) int {
	if t.index != nil {
		return t.index.find(key)
	}
	if text, ok := key.AsString(); ok {
		return slices.IndexFunc(t.entries, func(e entry) bool {
			held, ok := e.key.AsString()
			return ok && held == text
		})
	}
	return slices.IndexFunc(t.entries, func(e entry) bool { return key.Is(e.key) })
}

// position returns key if it is a whole number from 1 to limit, and otherwise 0.
func position(key Value, limit int) int {
	if n := key.num; key.isNumber() && n >= 1 && n <= float64(limit) && n == float64(int(n)) {
		return int(n)
	}
	return 0
}

// seek charges for a search of t's entries.
func (s *State) seek(t *Table, key Value) {
	text, _ := key.AsString()
	if t.index == nil {
		s.Step(1 + len(t.entries)*(1+len(text)/bytesPerStep))
	} else {
		s.Step(12 + min(len(t.entries)>>10, 24) + 2*len(text)/bytesPerStep) // a large one misses the cache
	}
}

// RawGet is t[key] without metamethods.
func (s *State) RawGet(t *Table, key Value) Value {
	if i := position(key, len(t.array)); i > 0 {
		return t.array[i-1]
	}
	s.seek(t, key)
	return t.lookup(key)
}

// RawSet is t[key] = value without metamethods.
func (s *State) RawSet(t *Table, key, value Value) {
	s.change(t)
	switch i := position(key, len(t.array)+1); {
	case i == 0:
		s.setEntry(t, key, value)
	case i <= len(t.array):
		t.array[i-1] = value
		t.trim()
	case !value.IsNil():
		s.extend(t, value)
	}
}

// SetField sets a key that is a string.
func (s *State) SetField(t *Table, name string, value Value) { s.RawSet(t, String(name), value) }

// Append sets the key after t's length.
func (s *State) Append(t *Table, value Value) { s.RawSet(t, Number(len(t.array)+1), value) }

// Splice replaces the elements from i up to j, counted from 0, with values.
func (s *State) Splice(t *Table, i, j int, values ...Value) {
	s.change(t)
	s.Step((len(t.array) - i) / 2)
	s.Alloc(2 * valueBytes * len(values))
	was := len(t.array)
	t.array = slices.Replace(t.array, i, j, values...)
	s.absorb(t, was+1)
}

func (s *State) change(t *Table) {
	if t.frozen {
		s.Errorf(errReadOnly)
	}
}

const errReadOnly = "Attempt to modify a readonly table"

func (t *Table) trim() {
	for n := len(t.array); n > 0 && t.array[n-1].IsNil(); n-- {
		t.array = t.array[:n-1]
	}
}

func (s *State) extend(t *Table, value Value) {
	s.Alloc(2 * valueBytes)
	t.array = append(Reserve(t.array, 1), value)
	s.absorb(t, len(t.array))
}

// absorb follows the growth of the array from key first on. Entries that it now
// covers are forgotten, and those that come right after it are moved into it.
func (s *State) absorb(t *Table, first int) {
	for n := first; len(t.entries) > 0 && n <= len(t.array)+1; n++ {
		key := Number(n)
		s.seek(t, key)
		i := t.find(key)
		if i < 0 {
			continue
		}
		if value := t.entries[i].value; !value.IsNil() {
			t.dead++
			if n > len(t.array) {
				s.Alloc(2 * valueBytes)
				t.array = append(Reserve(t.array, 1), value)
			}
		}
		t.entries[i] = (entry{})
		if t.index != nil {
			t.index.set(key, -1)
		}
	}
	t.trim()
}

func (s *State) setEntry(t *Table, key, value Value) {
	if key.IsNil() {
		s.Errorf("table index is nil")
	} else if key.isNumber() && math.IsNaN(key.num) {
		s.Errorf("table index is NaN")
	}
	s.seek(t, key)
	i := t.find(key)
	if i < 0 {
		if !value.IsNil() {
			s.addEntry(t, entry{key, value})
		}
		return
	}
	if t.entries[i].value.IsNil() {
		t.dead--
	}
	t.entries[i].value = value
	if value.IsNil() {
		t.dead++
	}
}

func (s *State) addEntry(t *Table, e entry) {
	if t.dead > smallTable && t.dead > len(t.entries)/2 {
		t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return e.value.IsNil() })
		t.index, t.dead = nil, 0
	}
	s.Alloc(2 * entryBytes)
	t.entries = append(Reserve(t.entries, 1), e)
	if t.index != nil {
		s.indexEntry(t, len(t.entries)-1)
	} else if len(t.entries) > smallTable {
		t.index = new(index)
		for i := range t.entries {
			s.indexEntry(t, i)
		}
	}
}

func (s *State) indexEntry(t *Table, i int) {
	if key := t.entries[i].key; !key.IsNil() {
		s.seek(t, key)
		s.Step(32)
		s.Alloc(2 * entryBytes)
		t.index.set(key, i)
	}
}

// Next returns the pair after key, or nils at the end.
func (s *State) Next(t *Table, key Value) (Value, Value) {
	at := position(key, len(t.array))
	if at == 0 && !key.IsNil() {
		s.seek(t, key)
		i := t.find(key)
		if i < 0 && position(key, math.MaxInt32) == 0 { // or else the array has shrunk since
			s.Raise(String("invalid key to 'next'"))
		}
		at = len(t.array) + i + 1
	}
	for ; at < len(t.array)+len(t.entries); at++ {
		if key, value := s.pairAt(t, at); !value.IsNil() {
			return key, value
		}
	}
	return Value{}, Value{}
}

// Pairs yields the pairs of a table that does not change meanwhile.
func (s *State) Pairs(t *Table) iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for at := range len(t.array) + len(t.entries) {
			if key, value := s.pairAt(t, at); !value.IsNil() && !yield(key, value) {
				return
			}
		}
	}
}

func (s *State) pairAt(t *Table, at int) (Value, Value) {
	s.Step(1)
	if at < len(t.array) {
		return Number(at + 1), t.array[at]
	}
	e := &t.entries[at-len(t.array)]
	return e.key, e.value
}

// SetMetatable sets or, with nil, removes t's metatable.
func (s *State) SetMetatable(t, meta *Table) {
	s.change(t)
	t.meta = meta
}
