// Package local is the client's cache inside the process, kept current by the
// server's pushes.
//
// Values enter in one way only: as replies to PEEK on the tracking connection,
// which makes the server push the key's next change. Callers never wait for
// that connection, and nothing that they loaded themselves is kept.
package local

import (
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// maxAge bounds an entry's life, however long its value stays fresh.
	maxAge = time.Minute
	// maxPeeks bounds the keys that wait for their PEEK. Others are not kept
	// this time round.
	maxPeeks = 1024
	// entryOverhead is about what an entry costs beyond its key and value.
	entryOverhead = 160
)

// A Cache holds fresh values. A nil Cache holds nothing.
//
// It keeps no "not found": a flood of junk ids would fill it and the server's
// tracking table, and nothing is pushed when an id is added to a filter.
type Cache struct {
	entries *otter.Cache[string, entry]
	log     *slog.Logger
	born    time.Time // all times here are monotonic, and counted from this

	// trustedUntil is a lease that heartbeats renew. A connection can die without
	// a sound, and a process can be paused; either way Get stops answering by
	// itself, with no help from another goroutine.
	trustedUntil atomic.Int64

	// mu orders keep against Drop. Get does not take it.
	mu sync.Mutex
	// peeking has the keys whose PEEK is unanswered, each false once the key has
	// changed. Otherwise a change that overtook the reply would drop nothing, and
	// the reply would then be kept with no push to come.
	peeking map[string]bool
	wanted  chan string // those keys whose PEEK is not yet sent; nil while offline

	// catchUps counts the calls of CatchUp. It changes only under mu.
	catchUps atomic.Uint64
	hurry    chan struct{} // asks for a heartbeat now
}

type entry struct {
	value string
	until time.Duration
}

// New returns a Cache of about size bytes, which stays empty until Run.
func New(size int64, log *slog.Logger) *Cache {
	return &Cache{
		entries: otter.Must(&otter.Options[string, entry]{
			MaximumWeight: uint64(size),
			Weigher: func(key string, e entry) uint32 {
				return uint32(min(len(key)+len(e.value)+entryOverhead, math.MaxInt32))
			},
		}),
		log:     log,
		born:    time.Now(),
		peeking: make(map[string]bool),
		hurry:   make(chan struct{}, 1),
	}
}

func (c *Cache) now() time.Duration { return time.Since(c.born) }

// Get returns key's value, if it is held and can be trusted.
func (c *Cache) Get(key string) (value string, ok bool) {
	if c == nil {
		return "", false
	}
	// The lease is read first: pushes that came before its renewal have then
	// been applied to the entry that is read next.
	trusted := time.Duration(c.trustedUntil.Load())
	e, ok := c.entries.GetIfPresent(key)
	if !ok || c.now() >= min(e.until, trusted) {
		return "", false
	}
	return e.value, true
}

// Watch asks for key to be kept from now on. It does not block.
func (c *Cache) Watch(key string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, asked := c.peeking[key]; !asked && c.wanted != nil && len(c.peeking) < maxPeeks {
		c.peeking[key] = true
		c.wanted <- key
	}
}

// Drop forgets keys, and any reply about them that is on its way.
func (c *Cache) Drop(keys ...string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		c.entries.Invalidate(key)
		if c.peeking[key] {
			c.peeking[key] = false
		}
	}
}

// CatchUp makes Get answer nothing until the pushes of every write that has ended
// are applied. It is for writes whose keys are not known here, and does not block.
//
// The server sends those pushes before its reply to any later read. So it is enough
// to end the lease, and to let only a later heartbeat renew it.
func (c *Cache) CatchUp() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUps.Add(1)
	c.trustedUntil.Store(0)
	select {
	case c.hurry <- struct{}{}:
	default:
	}
}

// renew takes the reply to a heartbeat.
func (c *Cache) renew(q question) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.catchUps == c.catchUps.Load() {
		c.trustedUntil.Store(int64(q.sent + lease))
	}
}

func (c *Cache) dropAll() {
	c.mu.Lock()
	for key := range c.peeking {
		c.peeking[key] = false
	}
	c.mu.Unlock()
	// This takes a while, during which the rest must not be served.
	c.trustedUntil.Store(0)
	c.entries.InvalidateAll()
}

// keep ends key's PEEK, and stores e unless the key has changed meanwhile.
func (c *Cache) keep(key string, e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.peeking[key] && e.until > c.now() {
		c.entries.Set(key, e)
	}
	delete(c.peeking, key)
}

// reset empties the cache when a connection begins or ends: the server tracks
// keys for one connection, and forgets them with it.
func (c *Cache) reset(wanted chan string) {
	c.dropAll()
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.peeking)
	c.wanted = wanted
}
