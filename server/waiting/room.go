// Package waiting owns all that parks a connection: GETORLOCK's WAIT, the reads that AUTO
// holds, the blocking pops, and the herds of readers that want the same lock at once.
//
// A command that would rather wait stops with commands.Waits, and its connection enters
// the Room. The machine tells the Room of every change while it is still locked, so no
// change is missed. A wait for a load is answered there and then, with the value that the
// fill stored. A held read is only woken, and runs again. So does a blocking pop, once it
// has been promised an element.
package waiting

import (
	"container/list"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// A Room holds a node's waiting connections, in a queue for each key and kind of wait.
// Its lock comes after the machine's.
type Room struct {
	machine *machine.Machine
	clock   func(time.Time) time.Time // gives the log's time
	limit   int
	count   atomic.Int64

	mu      sync.Mutex
	queues  map[queueKey]*list.List
	lines   map[queueKey]*line // of pops, which are in no queue
	waiters map[Client]*Waiter
	tickets uint64
}

type dbKey struct {
	db  int
	key string
}

type queueKey struct {
	dbKey
	kind object.Kind // of the value that a pop waits for; None for a load
}

// NewRoom returns a Room for at most limit connections.
func NewRoom(m *machine.Machine, clock func(time.Time) time.Time, limit int) *Room {
	return &Room{machine: m, clock: clock, limit: limit}
}

// Len counts the waiting connections. It takes no lock.
func (r *Room) Len() int { return int(r.count.Load()) }

// Enter queues the client for the command at which its session has stopped. The caller
// must then call Wait.
func (r *Room) Enter(client Client, session *machine.Session) (*Waiter, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Len() >= r.limit {
		return nil, fmt.Errorf("OVERLOADED the limit of %d waiting clients is reached", r.limit)
	}
	if r.count.Add(1) == 1 { // Go's maps never shrink, so a crowd's are left behind
		r.queues, r.waiters = map[queueKey]*list.List{}, map[Client]*Waiter{}
		r.lines = map[queueKey]*line{}
	}
	w := &Waiter{room: r, client: client, session: session, db: session.DB}
	r.waiters[client] = w
	r.enqueue(w, session.Wait())
	if w.isHeld() {
		w.countHeld()
	} else if w.wait.Kind == object.None {
		w.countWaiting(1)
	}
	return w, nil
}

func (r *Room) enqueue(w *Waiter, wait commands.Wait) {
	// The key may have changed since the command looked at it, so the waiter looks again.
	w.wait, w.mustLook = wait, true
	if wait.Kind != object.None {
		r.joinLines(w)
		return
	}
	for _, key := range w.wait.Keys {
		name := queueKey{dbKey{w.db, string(key)}, w.wait.Kind}
		if r.queues[name] == nil {
			r.queues[name] = list.New()
		}
		w.places = append(w.places, place{name, r.queues[name].PushBack(w)})
	}
}

// move makes a waiter wait for something else.
func (r *Room) move(w *Waiter, wait commands.Wait) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dequeue(w)
	r.enqueue(w, wait)
}

func (r *Room) leave(w *Waiter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dequeue(w)
	r.leaveLines(w)
	delete(r.waiters, w.client)
	r.count.Add(-1)
}

// dequeue takes a waiter out of its queues.
func (r *Room) dequeue(w *Waiter) {
	for _, p := range w.places {
		queue := r.queues[p.queue]
		queue.Remove(p.element)
		if queue.Len() == 0 {
			delete(r.queues, p.queue)
		}
	}
	w.places = nil
}

// Has reports whether the client is waiting.
func (r *Room) Has(client Client) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waiters[client] != nil
}

// Unblock ends a client's wait as its timeout would, or with err if that is not nil. It
// reports whether the client was waiting.
func (r *Room) Unblock(client Client, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.waiters[client]
	return w != nil && w.unblock(err)
}

// Changed answers the waits for loads that have ended, and promises new elements to pops.
// The author, if not nil, made the changes. The machine calls it, while it is locked.
func (r *Room) Changed(changes []cachestore.Change, author Client, keys *cachestore.Txn) {
	if r.Len() == 0 {
		return
	}
	if slices.ContainsFunc(changes, func(c cachestore.Change) bool { return c.Event == cachestore.FlushEvent }) {
		r.WakeAll()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.waiters[author]; w != nil {
		w.settle(keys)
	}
	// A transaction can change one key very often, and only the outcome is seen.
	seen := map[*list.List]bool{}
	for _, change := range changes {
		queue := r.queues[queueKey{dbKey{change.DB, string(change.Key)}, object.None}]
		if queue != nil && !seen[queue] {
			seen[queue] = true
			answerAll(queue, keys.In(change.DB))
		}
		if change.Kind > object.String {
			if l := r.lines[queueKey{dbKey{change.DB, string(change.Key)}, change.Kind}]; l != nil {
				l.offer(keys)
			}
		}
	}
}

// WakeAll has every waiter look for itself, after a change that may have touched any key.
func (r *Room) WakeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.waiters {
		w.wake()
	}
}
