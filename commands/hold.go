package commands

import (
	"maps"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
)

// This file is where a Holds command meets AUTO. The handler writes its reply as Redis would,
// and says which keys it found Missing. Afterwards the reply either stands, or is taken back
// because the read must first claim its keys or wait for them.

const (
	// maxMissing bounds the keys of one read that are claimed or waited for.
	maxMissing = 1024
	// maxGiven bounds the misses that a connection remembers.
	maxGiven = 4096
)

// Missing follows a lookup that found nothing.
func (c *Call) Missing(key []byte) {
	if c.Atomic || !c.Cmd.Is(Holds) || c.DB.Rules() < rules.V2 || len(c.missing) == maxMissing {
		return
	}
	if g := c.DB.Guards().Of(key); g != nil && g.Auto {
		c.missing = append(c.missing, key)
	}
}

// MayHold reports whether the command has missed a key under AUTO.
func (c *Call) MayHold() bool { return len(c.missing) > 0 }

// holdMisses follows a handler that has found keys Missing. Inside a log entry, what it
// changes must not depend on the Client or the View, which only one node has.
func (c *Call) holdMisses(succeeded bool) {
	missing := c.missing
	c.missing = nil
	if !succeeded {
		return
	}
	v := c.DB.Claims().Decide(missing)
	if c.Client == nil {
		return
	}
	if v.Claimable != nil && !c.View.NoHold {
		c.Next, c.Wait = NeedsClaim, Wait{Keys: [][]byte{v.Claimable}}
		return
	}
	for _, h := range v.Holds {
		if !c.View.NoHold && !c.Client.mayBeLoading(h.Round, c.DB.Now) {
			c.Next, c.Wait = Waits, waitFor(&h, c.DB.Hash(h.Key))
			c.Client.Meter.Waiter = c.Caller(h.Key, nil)
			return
		}
	}
	for _, h := range append(v.Holds, v.Claimed...) {
		c.Client.given.add(&h, c.DB.Now)
	}
	if len(v.Claimed) > 0 && c.metered() {
		c.Client.Meter.GrantMisses(len(missing))
	}
}

// waitFor names one key, even if the read has several. It cannot be answered before that changes.
func waitFor(h *cachestore.Hold, hash uint64) Wait {
	w := Wait{Keys: [][]byte{h.Key}, KeyHash: hash, Timeout: time.Duration(h.Longest) * time.Millisecond, LockEnds: h.Until, Held: h.Cause}
	if h.Cause == cachestore.Throttled {
		w.Keys = append(w.Keys, cachestore.TicketKey(h.Ticket))
	}
	return w
}

// mayBeLoading reports whether the client was given the miss or the lock of this round.
func (c *Client) mayBeLoading(round uint64, now int64) bool {
	return c.given.has(round, now) || slices.ContainsFunc(c.tokens, func(t token) bool { return t.token == round })
}

// givenMisses remembers the misses that a connection was given, each for its guard's HOLD.
type givenMisses struct {
	until     map[uint64]int64 // by round
	pruneAt   int
	forgotten int64 // until when a miss counts for which there was no room
}

func (g *givenMisses) add(h *cachestore.Hold, now int64) {
	if now < g.forgotten {
		g.forgotten = max(g.forgotten, now+h.Longest)
		return
	}
	if len(g.until) >= g.pruneAt {
		maps.DeleteFunc(g.until, func(_ uint64, until int64) bool { return until <= now })
		g.pruneAt = 2*len(g.until) + 16
	}
	if len(g.until) >= maxGiven {
		*g = givenMisses{forgotten: now + h.Longest}
		return
	}
	if g.until == nil {
		g.until = map[uint64]int64{}
	}
	g.until[h.Round] = now + h.Longest
}

func (g *givenMisses) has(round uint64, now int64) bool {
	return now < max(g.until[round], g.forgotten)
}
