package waiting

import (
	"bytes"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
)

// maxTurnWait bounds the wait for those ahead in a line, one of whom may be stuck behind
// replies that its client does not read.
const maxTurnWait = 5 * time.Second

// waitToPop runs a blocking pop again whenever its turn comes. It returns 0, and writes no
// reply, if the connection has broken.
func (w *Waiter) waitToPop(deadline time.Time) int {
	defer w.withdraw()
	for {
		if w.takeMustLook() {
			w.withKeys(w.offerAll)
		}
		promised, hasTurn := w.turn()
		until := deadline
		if promised && !deadline.IsZero() {
			until = deadline.Add(maxTurnWait) // its element came in time
		}
		switch {
		case w.client.Broken():
			return 0
		case !w.mayGoOn(until):
			w.giveUp()
			return 1
		case !hasTurn:
			w.client.SendUnless(func() bool { return false })
			w.client.Sleep(until)
		case w.pop():
			return 1
		default:
			w.withKeys(func(keys *cachestore.Txn) {
				w.standIdle()
				w.settle(keys)
				w.offerAll(keys)
			})
		}
	}
}

// withKeys calls use with the machine's lock and the Room's.
func (w *Waiter) withKeys(use func(keys *cachestore.Txn)) {
	w.room.machine.View(func(keys *cachestore.Txn) {
		w.room.mu.Lock()
		defer w.room.mu.Unlock()
		use(keys)
	})
}

func (w *Waiter) offerAll(keys *cachestore.Txn) {
	for _, l := range w.lines {
		l.offer(keys)
	}
}

func (w *Waiter) turn() (promised, hasTurn bool) {
	w.room.mu.Lock()
	defer w.room.mu.Unlock()
	return w.isDue, w.isDue && w.promise.due[0] == w
}

// pop reports whether the command has its answer.
func (w *Waiter) pop() bool {
	out := w.session.Out
	start := len(out.Buf)
	answered := w.client.Repeat(func() {
		w.room.mu.Lock()
		defer w.room.mu.Unlock()
		w.passTurn()
	})
	// Another client may have replaced the key while the pop was on its way to the log.
	if bytes.HasPrefix(out.Buf[start:], []byte("-WRONGTYPE")) && !w.canPop() {
		out.Truncate(start)
		return false
	}
	return answered
}

func (w *Waiter) canPop() (can bool) {
	w.room.machine.View(func(keys *cachestore.Txn) {
		can = slices.ContainsFunc(w.lines, func(l *line) bool { return l.name.elements(keys) > 0 })
	})
	return can
}

// withdraw gives up the waiter's places, and any promise that it has not used.
func (w *Waiter) withdraw() {
	w.room.mu.Lock()
	w.stopIdling()
	unused := w.promise != nil
	w.room.mu.Unlock()
	if unused {
		w.withKeys(w.settle)
	}
}
