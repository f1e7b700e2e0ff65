package push

import (
	"sync"
	"time"
)

const (
	// minPaced is the size of an audience that is woken a few at a time.
	minPaced = 16
	// maxPacedWait is how long a client that is busy, or does not read, holds up the next.
	maxPacedWait = 5 * time.Millisecond
	// maxPacedUnread is the size at which a mailbox no longer waits for its turn.
	maxPacedUnread = maxUnread / 2
)

// A pacer wakes the receivers of broadcasts on at most half of the processors. Go shares its
// time evenly, so beside hundreds of connections that write pushes, the one goroutine that
// applies the log would get next to none. A follower would fall behind, and its reads wait.
//
// A client that sends a command meanwhile still gets its pushes before the reply.
type pacer struct {
	processors int

	mu     sync.Mutex
	queue  []*Client
	queued set[*Client]
	wakers int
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
	for c := p.next(); c != nil; c = p.next() {
		c.delivered.Reset()
		if c.Posted() == 0 {
			continue
		}
		c.Wake()
		late.Reset(maxPacedWait)
		select {
		case <-c.delivered:
		case <-late.C:
		}
	}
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
