package waiting

import (
	"container/list"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// A Client is a connection that waits. Only Wake is called from other goroutines than its own.
type Client interface {
	// Wake ends the present Sleep, or else the next one.
	Wake()
	// Sleep returns when input arrives, at a Wake, or at a deadline that is not zero.
	Sleep(deadline time.Time)
	// Broken reports whether the client has gone, or has sent what cannot be parsed.
	Broken() bool
	// Ending reports whether the connection is Broken, or the server is draining.
	Ending() bool
	// SendUnless sends the pushes that are due, unless answered says so. A push that is
	// posted after an answer may invalidate it, and so must not overtake it.
	SendUnless(answered func() bool)
	// SendIfFull sends the replies if they have piled up.
	SendIfFull()
	// Pending returns the n'th unanswered command, or nil, and when it arrived. If it may
	// join the first one's wait, this node has been confirmed to be current since then.
	Pending(n int) (req *commands.Request, arrived time.Time, mayJoin bool)
	// Repeat runs the first unanswered command again, and reports whether it was answered.
	// It may call queued, once no later write can overtake the command.
	Repeat(queued func()) bool
	// Followed reports whether a command has arrived that differs from the first unanswered one.
	Followed() bool
	// Reread runs a held read again, and reports whether it was answered. It is, unless it may be held.
	Reread(mayHold bool) bool
}

// A Waiter is one waiting connection.
type Waiter struct {
	room      *Room
	client    Client
	session   *machine.Session
	db        int
	places    []place
	unblocked atomic.Pointer[error]

	// These are guarded by the Room's lock.
	wait     commands.Wait
	answer   *answer
	mustLook bool // something may have changed that the waiter has not seen
	standing
}

type place struct {
	queue   queueKey
	element *list.Element
}

// Wait blocks the client, which arrived at the given time, until it has an answer or gives
// up. It writes the replies, leaves the Room, and returns how many commands it has answered.
func (w *Waiter) Wait(arrived time.Time) int {
	defer w.room.leave(w)
	var deadline time.Time
	if w.wait.Timeout != 0 {
		deadline = arrived.Add(w.wait.Timeout)
	}
	switch {
	case w.isHeld():
		return w.holdRead(deadline)
	case w.wait.Kind == object.None:
		return w.waitForLoad(deadline)
	}
	return w.waitToPop(deadline)
}

// wake needs the Room's lock.
func (w *Waiter) wake() {
	w.mustLook = true
	w.client.Wake()
}

// unblock ends the wait, with err if that is not nil, and reports whether it had not been ended.
func (w *Waiter) unblock(err error) bool {
	first := w.unblocked.CompareAndSwap(nil, &err)
	w.client.Wake()
	return first
}

// takeMustLook reports whether the waiter has been woken since it last asked.
func (w *Waiter) takeMustLook() bool {
	w.room.mu.Lock()
	defer w.room.mu.Unlock()
	must := w.mustLook
	w.mustLook = false
	return must
}

func (w *Waiter) mayGoOn(deadline time.Time) bool {
	return !w.client.Ending() && w.unblocked.Load() == nil && (deadline.IsZero() || time.Now().Before(deadline))
}

// giveUp answers a wait that has come to nothing.
func (w *Waiter) giveUp() {
	if err := w.unblocked.Load(); err != nil && *err != nil {
		w.session.Out.Fail(*err)
	} else {
		w.session.Out.Raw(w.wait.Reply)
	}
}
