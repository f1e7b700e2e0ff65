package waiting

import (
	"bytes"
	"container/list"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/commands/stampede"
)

// An answer ends a wait for a load. Its value never changes, even if the key has by the time
// that the waiter runs.
type answer struct {
	cachestore.Decision
	tags [][]byte
	err  error
}

// running reports whether the answer is only that the load of this token still runs.
func (a *answer) running(token uint64) bool {
	return a.err == nil && a.Status == cachestore.Retry && a.Holder == token
}

// answers holds the few that a key can have, so that its waiters share a copy of the value.
type answers map[commands.Wants]*answer

func newAnswer(db *cachestore.Txn, key []byte, wants commands.Wants) *answer {
	a := new(answer)
	ask := cachestore.Ask{Fresh: wants.Fresh, WithTags: wants.Tags, NoGrant: true}
	a.err = db.Loads().Acquire(key, &ask, &a.Decision)
	if !db.Lasts(key) {
		a.Value = bytes.Clone(a.Value)
	}
	a.tags = stampede.AskedTags(db, key, &ask, &a.Decision)
	return a
}

// answerAll gives the waiters for one key their answers, if its load has ended.
func answerAll(queue *list.List, db *cachestore.Txn) {
	var woken []Client
	shared := answers{}
	for e := queue.Front(); e != nil; e = e.Next() {
		if w := e.Value.(*Waiter); w.look(db, shared) {
			woken = append(woken, w.client)
		}
	}
	if len(woken) > 0 {
		go func() { // readers are held up until this returns, and waking takes a while
			for _, client := range woken {
				client.Wake()
			}
		}()
	}
}

// look gives the waiter its answer, if it has one by now, and reports whether the client
// has to wake up. It needs the machine's lock and the Room's.
func (w *Waiter) look(db *cachestore.Txn, shared answers) (wake bool) {
	if w.isHeld() {
		wake, w.mustLook = !w.mustLook, true
		return wake
	}
	if w.answer != nil {
		return false
	}
	a := shared[w.wait.Wants]
	if a == nil {
		a = newAnswer(db, w.wait.Keys[0], w.wait.Wants)
		shared[w.wait.Wants] = a
	}
	if a.running(w.wait.Holder) {
		sooner := a.LockEnds < w.wait.LockEnds
		w.wait.LockEnds = a.LockEnds
		return sooner
	}
	w.answer = a
	w.track() // now, while the machine is locked, so that no later change is missed
	return true
}

func (w *Waiter) track() {
	if w.session.Track != nil {
		w.session.Track(w.db, w.wait.Keys[0])
	}
}

// state returns the answer, or else when the load's lock runs out.
func (w *Waiter) state() (*answer, time.Time) {
	w.room.mu.Lock()
	defer w.room.mu.Unlock()
	return w.answer, time.UnixMilli(w.wait.LockEnds)
}

// waitForLoad answers the commands that have waited together, and returns their number.
func (w *Waiter) waitForLoad(deadline time.Time) int {
	n := w.awaitAnswer(deadline)
	a, _ := w.state()
	w.countWaiting(n - 1)
	w.countAnswered(a, n)
	if a == nil {
		w.track()
	}
	for range n {
		switch {
		case a == nil:
			w.giveUp()
		case a.err != nil:
			w.session.Out.Fail(a.err)
		default:
			stampede.WriteDecision(w.session.Out, &a.Decision, a.tags, true)
		}
		w.client.SendIfFull() // together they could pass the limit on one reply
	}
	return n
}

// awaitAnswer returns how many commands have waited together. Any other command that arrives
// ends the wait, since on a shared connection it may be what the load is waiting for.
func (w *Waiter) awaitAnswer(deadline time.Time) int {
	for n := 1; ; {
		if w.takeMustLook() {
			w.withKeys(func(keys *cachestore.Txn) { w.look(keys.In(w.db), answers{}) })
		}
		var a *answer
		var lockEnds time.Time
		w.client.SendUnless(func() bool {
			a, lockEnds = w.state()
			return a != nil
		})
		if a != nil {
			return n
		}
		for req, arrived, mayJoin := w.client.Pending(n); req != nil; req, arrived, mayJoin = w.client.Pending(n) {
			timeout, joins := w.joinedBy(req)
			if !joins || !mayJoin {
				return n
			}
			deadline = earlier(deadline, arrived.Add(timeout))
			n++
		}
		now := time.Now()
		until := earlier(deadline, now.Add(lockEnds.Sub(w.room.clock(now))))
		if !w.mayGoOn(until) {
			return n
		}
		w.client.Sleep(until)
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// joinedBy reports whether req can share this wait, and for how long. It can if it would
// wait for the same load by itself: its own ID may hold the lock, and its own FILTER may
// rule the key out.
func (w *Waiter) joinedBy(req *commands.Request) (timeout time.Duration, joins bool) {
	key := w.wait.Keys[0]
	if req.Cmd == nil || req.Cmd.Name != "getorlock" || !bytes.Equal(req.Args[1], key) {
		return 0, false
	}
	var ask cachestore.Ask
	millis, err := stampede.ParseAsk(&commands.Call{Cmd: req.Cmd, Args: req.Args}, &ask)
	wants := commands.Wants{Fresh: ask.Fresh, Tags: ask.WithTags}
	if err != nil || millis == 0 || wants != w.wait.Wants {
		return 0, false
	}
	var a answer
	w.room.machine.View(func(keys *cachestore.Txn) { a.err = keys.In(w.db).Loads().Acquire(key, &ask, &a.Decision) })
	return time.Duration(millis) * time.Millisecond, a.running(w.wait.Holder)
}

// countWaiting counts n commands that have begun to wait.
func (w *Waiter) countWaiting(n int) {
	if meter.On && n > 0 {
		for _, kind := range []meter.Kind{meter.Parked, meter.Sample} {
			w.session.Meter.Add(meter.Note{Kind: kind, DB: uint8(w.db), Hash: w.wait.KeyHash, N: int64(n), Caller: w.session.Meter.Waiter}, w.wait.Keys[0])
		}
	}
}

// countAnswered counts the reply that n commands got, which is RETRY if there is no answer.
func (w *Waiter) countAnswered(a *answer, n int) {
	if !meter.On {
		return
	}
	note := meter.Note{Kind: meter.Woken, Status: cachestore.Retry}
	if a != nil {
		note = commands.DecisionNote(meter.Woken, &a.Decision, a.err)
	}
	note.N = int64(n)
	note.DB, note.Hash, note.Caller = uint8(w.db), w.wait.KeyHash, w.session.Meter.Waiter
	w.session.Meter.Add(note, nil)
	for i := 0; note.Trouble && i < n; i++ {
		req, _, _ := w.client.Pending(i)
		w.session.CountError(meter.Error, req.Cmd, a.err)
	}
}
