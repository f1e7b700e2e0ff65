package push

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minPaced is the size of an audience that is woken a few at a time.
	minPaced = 16
	// maxPacedWait is how long a client that is busy, or does not read, holds up the next.
	maxPacedWait = 5 * time.Millisecond
	// maxPacedUnread is the size at which a mailbox no longer waits for its turn.
	maxPacedUnread = maxUnread / 2

	// A burst is on for burstTime after an entry that has posted this much.
	minBurst  = 1 << 20
	burstTime = 50 * time.Millisecond
	// A waker works in stints. In a burst it rests after each, for so many times as long.
	stint      = 500 * time.Microsecond
	restFactor = 3
	maxRest    = 10 * time.Millisecond
	// maxRestingUnread is how far receivers may fall behind before there is no more rest.
	maxRestingUnread = maxPacedUnread / 4 * 3
)

// A pacer wakes the receivers of broadcasts on at most half of the processors. Go shares its
// time evenly, so beside hundreds of connections that write pushes, the one goroutine that
// applies the log would get next to none. A follower would fall behind, and its reads wait.
//
// In a burst of writes even that half is too much, so it then rests for most of the time.
//
// A client that sends a command meanwhile still gets its pushes before the reply.
type pacer struct {
	processors int
	posted     atomic.Int64 // the bytes of paced pushes in the present entry

	mu     sync.Mutex
	queue  []*Client
	queued set[*Client]
	wakers int
	burst  time.Time // when the last entry of one ended
}

// add has the client woken in its turn.
func (p *pacer) add(c *Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, queued := p.queued[c]; queued {
		return
	}
	if p.queued == nil {
		p.queued = set[*Client]{}
	}
	p.queued[c] = struct{}{}
	p.queue = append(p.queue, c)
	if p.wakers < max(p.processors/2, 1) {
		p.wakers++
		go p.wakeInTurn()
	}
}

func (p *pacer) wakeInTurn() {
	late := time.NewTimer(maxPacedWait)
	defer late.Stop()
	began := time.Now()
	for c := p.next(); c != nil; c = p.next() {
		c.delivered.Reset()
		if c.Posted() == 0 {
			continue
		}
		behind := c.mailbox.unread() > maxRestingUnread
		c.Wake()
		late.Reset(maxPacedWait)
		select {
		case <-c.delivered:
		case <-late.C:
		}
		if worked := time.Since(began); worked >= stint {
			// A waker and its clients hand one time slice on, so others run only if it yields.
			runtime.Gosched()
			if !behind && p.inBurst() {
				time.Sleep(min(worked*restFactor, maxRest))
			}
			began = time.Now()
		}
	}
}

// paces reports whether a push is for so many that they are to be woken in turn, and counts it.
func (p *pacer) paces(m *message, receivers int) bool {
	if receivers < minPaced {
		return false
	}
	p.posted.Add(int64(receivers * m.size()))
	return true
}

func (p *pacer) endEntry() {
	if p.posted.Load() > 0 && p.posted.Swap(0) >= minBurst {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.burst = time.Now()
	}
}

func (p *pacer) inBurst() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.burst) < burstTime
}

// next returns nil to a waker that is to end.
func (p *pacer) next() *Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		p.wakers--
		return nil
	}
	c := p.queue[0]
	p.queue[0] = nil
	p.queue = p.queue[1:]
	delete(p.queued, c)
	return c
}
