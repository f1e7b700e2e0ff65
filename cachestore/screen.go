package cachestore

import (
	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/object"
)

// A Screening is what can be told of a missing key without asking the origin.
type Screening struct {
	Cause  Cause  // why it cannot exist, or NoCause
	filter []byte // the complete filter that let it through, if one did
}

// Screen says why a key with no value to serve is known not to exist, if it is. It asks the
// key's marker, its guard's MATCH and FILTER, and the caller's FILTER, and takes no lock and
// no place in a budget. It fails only if the caller's FILTER names something else.
func (l Loads) Screen(key []byte, ask *Ask) (s Screening, err error) {
	t := l.t
	if t.has(markerSpace, key) {
		return Screening{Cause: Marked}, nil
	}
	if g := t.Guards().Of(key); g != nil {
		s = t.Guards().screen(&g.Rule, key)
		t.Guards().count(g, s.Cause)
	}
	if s.Cause != NoCause || ask.Filter == nil {
		return s, nil
	}
	filter, held := t.Get(ask.Filter)
	if held && filter.Kind != object.Filter {
		return s, ErrWrongType
	}
	return t.Filters().screen(ask.Filter, filter.Object, ask.Item), nil
}

// screen says why the rule holds that key cannot exist, if it does.
func (gs Guards) screen(r *guards.Rule, key []byte) Screening {
	t := gs.t
	switch {
	case r.Malformed(r.Item(key), t.Rules(), t.Work):
		return Screening{Cause: Malformed}
	case r.Filter != nil:
		filter, _ := t.Get(r.Filter)
		return t.Filters().screen(r.Filter, filter.Object, r.Item(key))
	}
	return Screening{}
}

// screen asks what a key of this name holds whether item may exist. Anything but
// a filter rules nothing out.
func (f Filters) screen(name []byte, held object.Value, item []byte) (s Screening) {
	filter, ok := held.(*bloomstore.Filter)
	if !ok {
		return s
	}
	switch {
	case f.t.Feeds().Behind(name):
	case !filter.MayContain(item):
		s.Cause = Filtered
	case filter.Incomplete() == bloomstore.Complete:
		s.filter = name
	}
	if f.t.Checked != nil {
		f.t.Checked(name, s.Cause == Filtered)
	}
	return s
}
