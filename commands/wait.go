package commands

import (
	"bytes"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
)

// A Wait is what a command would wait for. The server does the waiting.
type Wait struct {
	Keys    [][]byte
	Timeout time.Duration // 0 for no end
	// Kind is that of the value that a blocking pop waits for. When one arrives,
	// the command is run again. It is None in a wait for a load, which a Lookout
	// answers.
	Kind object.Kind
	// LockEnds is when the load's lock runs out, in Unix milliseconds.
	LockEnds int64
	// Reply is what the command answers if the wait comes to nothing.
	Reply string

	hash   uint64 // of the key
	holder uint64
	fresh  bool
}

// Wait returns what the command waits for, after Read has stopped with ErrWaits.
func (s *Session) Wait() Wait { return s.call.wait }

// block makes a Blocks command wait until one of keys holds a value of this kind.
// The reply that it has written stands where nothing may wait.
func (c *Call) block(keys [][]byte, kind object.Kind, timeout time.Duration) {
	if !c.atomic {
		c.wait = Wait{Keys: keys, Kind: kind, Timeout: timeout}
	}
}

// Joins reports whether req can share w, a wait for a load, and for how long. It
// can if it would wait for the same load by itself: its own ID may hold the lock,
// and its own FILTER may rule the key out.
func (s *Session) Joins(w *Wait, req *Request) (time.Duration, bool) {
	if req.Cmd == nil || req.Cmd.Name != "getorlock" || !bytes.Equal(req.Args[1], w.Keys[0]) {
		return 0, false
	}
	var ask cachestore.Ask
	wait, err := parseAsk(&Call{Cmd: req.Cmd, Args: req.Args}, &ask)
	if err != nil || wait == 0 || ask.Fresh != w.fresh {
		return 0, false
	}
	var d cachestore.Decision
	s.call.machine.Look(func(l Lookout) { err = l.m.view(s.DB).Acquire(w.Keys[0], &ask, &d) })
	return time.Duration(wait) * time.Millisecond, err == nil && w.goesOn(&d)
}

// goesOn reports whether the load that w waits for is still running.
func (w *Wait) goesOn(d *cachestore.Decision) bool {
	return d.Status == cachestore.Retry && d.Holder == w.holder
}

// An Answer ends a wait for a load. It holds the value itself, which may be gone
// from the keyspace by the time that the waiter runs.
type Answer struct {
	decision cachestore.Decision
	err      error
}

// Answer writes the reply to a wait for a load.
func (s *Session) Answer(a *Answer) {
	if a.err != nil {
		s.Out.Fail(a.err)
	} else {
		s.call.decision(&a.decision, true)
	}
}

// A Lookout sees the keyspace for waiters, while the machine is locked.
type Lookout struct{ m *Machine }

// Look calls look with the machine locked.
func (m *Machine) Look(look func(Lookout)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	look(Lookout{m})
}

// CanPop reports whether any key of w holds the kind of value that it waits for.
func (l Lookout) CanPop(db int, w *Wait) bool {
	view := l.m.view(db)
	return slices.ContainsFunc(w.Keys, func(key []byte) bool {
		it, _ := view.Get(key)
		return it.Kind == w.Kind
	})
}

// At returns a function that gives each wait for the load of key its answer, or
// nil if that load is still running. All waiters share one copy of the value.
func (l Lookout) At(db int, key []byte) func(*Wait) *Answer {
	answers := map[bool]*Answer{}
	return func(w *Wait) *Answer {
		a := answers[w.fresh]
		if a == nil {
			a = new(Answer)
			a.err = l.m.view(db).Acquire(key, &cachestore.Ask{Fresh: w.fresh, NoGrant: true}, &a.decision)
			a.decision.Value, answers[w.fresh] = bytes.Clone(a.decision.Value), a
		}
		if d := &a.decision; a.err == nil && w.goesOn(d) {
			w.LockEnds = d.LockEnds
			return nil
		}
		return a
	}
}
