package cachestore

import (
	"errors"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
)

// ErrWrongType is Redis's error for a key of another kind.
var ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")

// Acquire makes GETORLOCK's decision. Outside a log entry it only says where it could
// grant a lock, so that a herd costs one entry.
func (l Loads) Acquire(key []byte, ask *Ask, d *Decision) error {
	t := l.t
	var it Item
	held := t.find(valueSpace, key, &it, t.Local)
	if held && it.Kind != object.String {
		return ErrWrongType
	}
	d.Value = it.Value
	switch {
	case !held:
	case it.Flags&table.Timed == 0 || t.Now < it.FreshUntil-it.Lead:
		return nil
	case !t.reached(it.FreshUntil): // still a hit, but time for an early refresh
		return l.grant(key, &it, ask, d)
	case !ask.Fresh:
		d.Status = Stale
		return l.grant(key, &it, ask, d)
	}

	d.Status, d.Value = Retry, nil
	s, err := l.Screen(key, ask)
	if err != nil {
		return err
	}
	d.Cause, d.Passed = s.Cause, s.filter
	if d.Cause != NoCause {
		d.Status = Absent
		return nil
	}
	return l.grant(key, &it, ask, d)
}

// A KeyState is the reply of PEEK.
type KeyState struct {
	Status     Status
	Value      []byte
	FreshUntil int64 // 0 where there is no such time
}

// Peek looks at key without locking it.
func (l Loads) Peek(key []byte) (KeyState, error) {
	t := l.t
	it, held := t.Get(key)
	switch {
	case held && it.Kind != object.String:
		return KeyState{}, ErrWrongType
	case held && it.Flags&table.Timed != 0 && t.reached(it.FreshUntil):
		return KeyState{Stale, it.Value, it.FreshUntil}, nil
	case held:
		return KeyState{Hit, it.Value, earlier(it.FreshUntil, it.Deadline)}, nil
	case t.has(markerSpace, key):
		return KeyState{Status: Absent}, nil
	case l.of(key).Holder(false, t.reached) != nil:
		return KeyState{Status: Loading}, nil
	}
	if g := t.Guards().Of(key); g != nil && t.Guards().screen(&g.Rule, key).Cause != NoCause {
		return KeyState{Status: Absent}, nil
	}
	return KeyState{Status: Miss}, nil
}
