package waiting

import (
	"cmp"
	"slices"

	"github.com/corral-cache/corral/cachestore"
)

// A line is the pops that wait for one key. Each element that arrives is promised to the
// oldest of them that is idle. Those then send their pops to the log one after another,
// without waiting for the commit, so they keep their order and share commits.
//
// A promise is only this node's: a client of another may take the element first. The waiter
// then goes back to its old place. All that is in this file needs the Room's lock.
type line struct {
	name     queueKey
	members  int
	idle     []*Waiter     // by ticket
	due      []*Waiter     // have a promise, and have yet to send their pops; the first has the turn
	promised int           // counts those, and the pops that are on their way
	cleared  chan struct{} // is closed when due turns empty
}

// standing is a pop's part of a Waiter.
type standing struct {
	ticket  uint64 // gives the order of arrival
	lines   []*line
	promise *line
	isDue   bool
}

func (r *Room) joinLines(w *Waiter) {
	r.tickets++
	w.ticket = r.tickets
	for _, key := range w.wait.Keys {
		name := queueKey{dbKey{w.db, string(key)}, w.wait.Kind}
		l := r.lines[name]
		if l == nil {
			l = &line{name: name}
			r.lines[name] = l
		}
		if _, joined := l.find(w); !joined {
			l.members++
			l.idle = append(l.idle, w)
			w.lines = append(w.lines, l)
		}
	}
}

// leaveLines is for a waiter that is neither idle nor has a promise.
func (r *Room) leaveLines(w *Waiter) {
	for _, l := range w.lines {
		l.members--
		if l.members == 0 {
			delete(r.lines, l.name)
		}
	}
}

// find returns w's place among the idle, and whether it is there.
func (l *line) find(w *Waiter) (int, bool) {
	return slices.BinarySearchFunc(l.idle, w, func(a, b *Waiter) int { return cmp.Compare(a.ticket, b.ticket) })
}

func (w *Waiter) standIdle() {
	for _, l := range w.lines {
		if i, there := l.find(w); !there {
			l.idle = slices.Insert(l.idle, i, w)
		}
	}
}

func (w *Waiter) stopIdling() {
	for _, l := range w.lines {
		if i, there := l.find(w); there {
			l.idle = without(l.idle, i)
		}
	}
}

// without takes the first waiter out in constant time.
func without(waiters []*Waiter, i int) []*Waiter {
	if i > 0 {
		return slices.Delete(waiters, i, i+1)
	}
	waiters[0] = nil
	return waiters[1:]
}

// offer promises the elements that nobody has been promised yet.
func (l *line) offer(keys *cachestore.Txn) {
	if len(l.idle) == 0 {
		return
	}
	for elements := l.name.elements(keys); l.promised < elements && len(l.idle) > 0; l.promised++ {
		w := l.idle[0]
		w.stopIdling()
		w.promise, w.isDue = l, true
		l.due = append(l.due, w)
		if len(l.due) == 1 {
			l.cleared = make(chan struct{})
			w.client.Wake()
		}
	}
}

// elements counts what there is to take. As in Redis, a value of another type is nothing.
func (q queueKey) elements(keys *cachestore.Txn) int {
	it, _ := keys.In(q.db).Get([]byte(q.key))
	if it.Kind != q.kind {
		return 0
	}
	return it.Object.(interface{ Len() int }).Len()
}

// passTurn lets the next waiter send its pop.
func (w *Waiter) passTurn() {
	if !w.isDue {
		return
	}
	w.isDue = false
	l := w.promise
	l.due = without(l.due, slices.Index(l.due, w))
	if len(l.due) > 0 {
		l.due[0].client.Wake()
	} else {
		close(l.cleared)
	}
}

// settle ends a promise. If the element is still there, it goes to the oldest who is idle.
func (w *Waiter) settle(keys *cachestore.Txn) {
	if l := w.promise; l != nil {
		w.passTurn()
		w.promise = nil
		l.promised--
		l.offer(keys)
	}
}
