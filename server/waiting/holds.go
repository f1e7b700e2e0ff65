package waiting

import (
	"bytes"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/meter"
)

// lookEvery is how often a read that waits for room in a budget looks by itself. It is woken
// when a write makes room, but room also comes as time passes.
const lookEvery = 50 * time.Millisecond

// holdRead answers a plain read that AUTO holds back. Nothing is handed to it: whenever its key
// changes it reads again, so that its reply is that of an ordinary read at that moment.
func (w *Waiter) holdRead(deadline time.Time) int {
	defer w.countSpared()
	var lookAt time.Time
	// Another command ends the hold, since on a shared connection it may be the loader's write.
	for w.mayGoOn(deadline) && !w.client.Followed() {
		if w.takeMustLook() || !time.Now().Before(lookAt) {
			if w.client.Reread(true) {
				return 1
			}
			lookAt = w.followHold()
			continue
		}
		w.client.SendUnless(func() bool { return false })
		w.client.Sleep(earlier(deadline, lookAt))
	}
	if err := w.unblocked.Load(); err != nil && *err != nil {
		w.session.Out.Fail(*err)
	} else {
		w.client.Reread(false)
	}
	return 1
}

// followHold takes up what the read was held for this time, and returns when to look again.
func (w *Waiter) followHold() time.Time {
	wait, now := w.session.Wait(), time.Now()
	if !slices.EqualFunc(wait.Keys, w.wait.Keys, bytes.Equal) {
		w.room.move(w, wait)
	}
	left := max(time.UnixMilli(wait.LockEnds).Sub(w.room.clock(now)), time.Millisecond)
	if wait.Held == cachestore.Throttled {
		left = min(left, lookEvery)
	}
	return now.Add(left)
}

func (w *Waiter) isHeld() bool { return w.wait.Held != cachestore.NoCause }

func (w *Waiter) countHeld() {
	if meter.On {
		w.session.Meter.Add(meter.Note{Kind: meter.Held, Cause: w.wait.Held, DB: uint8(w.db), Hash: w.wait.KeyHash}, w.wait.Keys[0])
	}
}

// countSpared follows the answer to a held read, which is all that the meter then has.
func (w *Waiter) countSpared() {
	if meter.On && w.session.Meter.OnlyHits() {
		w.session.Meter.Add(meter.Note{Kind: meter.Spared, N: 1, Caller: w.session.Meter.Waiter}, nil)
	}
}

// EndHolds has every held read answered now. It is for a node that has lost its quorum, and
// will hear of no write.
func (r *Room) EndHolds() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.waiters {
		if w.isHeld() {
			w.unblock(nil)
		}
	}
}
