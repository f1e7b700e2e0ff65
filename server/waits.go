package server

import (
	"container/list"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// waits holds the parked connections, in a queue for each key and kind of wait.
// Its lock comes after the machine's.
type waits struct {
	limit int
	count atomic.Int64

	mu     sync.Mutex
	queues map[queueKey]*list.List
}

type queueKey struct {
	dbKey
	kind object.Kind
}

// A waiter is one parked connection.
type waiter struct {
	conn   *conn
	db     int
	places []place
	// These are guarded by waits.mu.
	wait    commands.Wait
	answer  *machine.Answer
	stirred bool // something may have changed, and the waiter should look
}

type place struct {
	queue   queueKey
	element *list.Element
}

// add queues a waiter, unless there are too many. It starts stirred, since the
// key may have changed after the command looked at it.
func (ws *waits) add(c *conn, wait commands.Wait) *waiter {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if int(ws.count.Load()) >= ws.limit {
		return nil
	}
	if ws.count.Add(1) == 1 {
		ws.queues = map[queueKey]*list.List{}
	}
	w := &waiter{conn: c, db: c.session.DB, wait: wait, stirred: true}
	for _, key := range wait.Keys {
		name := queueKey{dbKey{w.db, string(key)}, wait.Kind}
		if ws.queues[name] == nil {
			ws.queues[name] = list.New()
		}
		w.places = append(w.places, place{name, ws.queues[name].PushBack(w)})
	}
	return w
}

// remove takes a waiter out. A pop passes its turn on, since it may have left
// something behind.
func (ws *waits) remove(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, p := range w.places {
		queue := ws.queues[p.queue]
		if queue.Remove(p.element); queue.Len() == 0 {
			delete(ws.queues, p.queue)
		} else if p.queue.kind != object.None {
			stir(queue.Front())
		}
	}
	ws.count.Add(-1)
}

func stir(e *list.Element) {
	w := e.Value.(*waiter)
	w.stirred = true
	w.conn.poke()
}

// changed answers the waits for loads that have ended, and stirs the first pop on
// each key that has been given something.
func (ws *waits) changed(changes []cachestore.Change, look machine.Keyspace) {
	if ws.count.Load() == 0 {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	// A transaction can change one key very often, and only the outcome is seen.
	seen := set[*list.List]{}
	if slices.ContainsFunc(changes, func(c cachestore.Change) bool { return c.Event == cachestore.FlushEvent }) {
		ws.stirEach()
	}
	for _, change := range changes {
		queue := ws.queues[queueKey{dbKey{change.DB, string(change.Key)}, object.None}]
		if _, again := seen[queue]; queue != nil && !again {
			seen[queue] = struct{}{}
			answerAll(queue, look.At(change.DB, change.Key))
		}
		if change.Kind > object.String {
			if queue := ws.queues[queueKey{dbKey{change.DB, string(change.Key)}, change.Kind}]; queue != nil {
				stir(queue.Front())
			}
		}
	}
}

func answerAll(queue *list.List, answer func(*commands.Wait) *machine.Answer) {
	var answered []*conn
	for e := queue.Front(); e != nil; e = e.Next() {
		if w := e.Value.(*waiter); w.answer == nil {
			lockEnded := w.wait.LockEnds
			if w.settle(answer); w.answer != nil || w.wait.LockEnds < lockEnded {
				answered = append(answered, w.conn)
			}
		}
	}
	if len(answered) > 0 {
		go func() { // readers are held up until this returns, and pokes take a while
			for _, c := range answered {
				c.poke()
			}
		}()
	}
}

func (ws *waits) stirAll() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.stirEach()
}

func (ws *waits) stirEach() {
	for _, queue := range ws.queues {
		for e := queue.Front(); e != nil; e = e.Next() {
			stir(e)
		}
	}
}

// state returns what a waiter has been told, and resets stirred.
func (ws *waits) state(w *waiter) (answer *machine.Answer, lockEnds int64, stirred bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	stirred, w.stirred = w.stirred, false
	return w.answer, w.wait.LockEnds, stirred
}

// recheck has a wait for a load look for its own answer.
func (ws *waits) recheck(w *waiter, look machine.Keyspace) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.answer == nil {
		w.settle(look.At(w.db, w.wait.Keys[0]))
	}
}

// settle gives w its answer, if there is one. The key is tracked from that moment,
// while the machine is still locked.
func (w *waiter) settle(answer func(*commands.Wait) *machine.Answer) {
	if w.answer = answer(&w.wait); w.answer != nil {
		w.conn.track(w.wait.Keys[0])
	}
}
