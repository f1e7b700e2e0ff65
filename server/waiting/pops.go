package waiting

import (
	"bytes"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
)

// waitToPop runs a blocking pop again whenever its turn comes. It returns 0, and writes no
// reply, if the connection has broken.
func (w *Waiter) waitToPop(deadline time.Time) int {
	out := w.session.Out
	for w.mayGoOn(deadline) {
		if !w.takeMustLook() {
			w.client.SendUnless(func() bool { return false })
			w.client.Sleep(deadline)
			continue
		}
		if !w.canPop() {
			continue
		}
		start := len(out.Buf)
		answered := w.client.Repeat()
		// Another client may have replaced the key while the pop was on its way to the log.
		if bytes.HasPrefix(out.Buf[start:], []byte("-WRONGTYPE")) && !w.canPop() {
			out.Truncate(start)
		} else if answered {
			return 1
		}
	}
	if w.client.Broken() {
		return 0
	}
	w.giveUp()
	return 1
}

// canPop reports whether there is something to take. As in Redis, a value of another type
// under the key does not end the wait.
func (w *Waiter) canPop() (can bool) {
	w.room.machine.View(func(keys *cachestore.Txn) {
		can = slices.ContainsFunc(w.wait.Keys, func(key []byte) bool {
			it, _ := keys.In(w.db).Get(key)
			return it.Kind == w.wait.Kind
		})
	})
	return can
}
