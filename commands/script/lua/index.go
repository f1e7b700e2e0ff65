package lua

// An index finds the entries of a table that has many. Go's maps are much quicker
// for strings than for other keys, so those have one of their own.
type index struct {
	strings places[string]
	others  places[identity]
}

// An identity is a Value that is not a string, in a form that == can compare.
type identity struct {
	ref any
	num float64
}

// places holds the place of each key plus one, so that a missing key is at -1.
type places[K comparable] map[K]int32

func (x *index) find(key Value) int {
	if text, ok := key.AsString(); ok {
		return int(x.strings[text]) - 1
	}
	return int(x.others[identity{key.ref, key.num}]) - 1
}

func (x *index) set(key Value, place int) {
	if text, ok := key.AsString(); ok {
		x.strings.set(text, place)
	} else {
		x.others.set(identity{key.ref, key.num}, place)
	}
}

func (p *places[K]) set(key K, place int) {
	if *p == nil {
		*p = make(places[K], 2*smallTable)
	}
	(*p)[key] = int32(place + 1)
}
