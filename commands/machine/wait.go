package machine

import (
	"bytes"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/commands/stampede"
)

// Wait returns what the command waits for, after Read has stopped with Waits.
func (s *Session) Wait() commands.Wait { return s.call.Wait }

// Joins reports whether req can share w, a wait for a load, and for how long. It
// can if it would wait for the same load by itself: its own ID may hold the lock,
// and its own FILTER may rule the key out.
func (s *Session) Joins(w *commands.Wait, req *commands.Request) (time.Duration, bool) {
	if req.Cmd == nil || req.Cmd.Name != "getorlock" || !bytes.Equal(req.Args[1], w.Keys[0]) {
		return 0, false
	}
	var ask cachestore.Ask
	wait, err := stampede.ParseAsk(&commands.Call{Cmd: req.Cmd, Args: req.Args}, &ask)
	if err != nil || wait == 0 || ask.Fresh != w.Fresh {
		return 0, false
	}
	var d cachestore.Decision
	s.machine.Look(func(l Keyspace) { err = l.m.view(s.DB).Acquire(w.Keys[0], &ask, &d) })
	return time.Duration(wait) * time.Millisecond, err == nil && goesOn(w, &d)
}

// goesOn reports whether the load that w waits for is still running.
func goesOn(w *commands.Wait, d *cachestore.Decision) bool {
	return d.Status == cachestore.Retry && d.Holder == w.Holder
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
		stampede.WriteDecision(&s.call, &a.decision, true)
	}
}

// A Keyspace sees the keyspace for waiters, while the machine is locked.
type Keyspace struct{ m *Machine }

// Look calls look with the machine locked.
func (m *Machine) Look(look func(Keyspace)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	look(Keyspace{m})
}

// CanPop reports whether any key of w holds the kind of value that it waits for.
func (l Keyspace) CanPop(db int, w *commands.Wait) bool {
	view := l.m.view(db)
	return slices.ContainsFunc(w.Keys, func(key []byte) bool {
		it, _ := view.Get(key)
		return it.Kind == w.Kind
	})
}

// At returns a function that gives each wait for the load of key its answer, or
// nil if that load is still running. All waiters share one copy of the value.
func (l Keyspace) At(db int, key []byte) func(*commands.Wait) *Answer {
	answers := map[bool]*Answer{}
	return func(w *commands.Wait) *Answer {
		a := answers[w.Fresh]
		if a == nil {
			a = new(Answer)
			a.err = l.m.view(db).Acquire(key, &cachestore.Ask{Fresh: w.Fresh, NoGrant: true}, &a.decision)
			a.decision.Value, answers[w.Fresh] = bytes.Clone(a.decision.Value), a
		}
		if d := &a.decision; a.err == nil && goesOn(w, d) {
			w.LockEnds = d.LockEnds
			return nil
		}
		return a
	}
}

// CountWaiters counts n commands that have begun to wait for a load.
func (s *Session) CountWaiters(w *commands.Wait, n int) {
	if meter.On && n > 0 {
		s.Meter.Add(meter.Note{Kind: meter.Parked, DB: uint8(s.DB), Hash: w.KeyHash, N: int64(n)}, w.Keys[0])
		s.Meter.Add(meter.Note{Kind: meter.Sample, DB: uint8(s.DB), Hash: w.KeyHash, N: int64(n)}, w.Keys[0])
	}
}

// CountAnswer counts the reply that n waiting commands got. With no answer, that
// is RETRY.
func (s *Session) CountAnswer(a *Answer, n int) {
	if !meter.On {
		return
	}
	note := meter.Note{Kind: meter.Woken, Status: cachestore.Retry}
	if a != nil {
		note = commands.DecisionNote(meter.Woken, &a.decision, a.err)
	}
	note.N = int64(n)
	s.Meter.Add(note, nil)
	for i := 0; note.Trouble && i < n; i++ {
		s.CountError(meter.Error, s.call.Cmd, a.err)
	}
}

// Option returns what PackOption last set, or "".
func (l Keyspace) Option(name string) string { return l.m.store.Option(name) }
