package commands

import (
	"slices"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/meter"
)

// A Client is what handlers know of the connection that sent a command.
type Client struct {
	// Owner is passed on to the Observer with this client's changes.
	Owner any
	// Track, if set, is told each key that the client reads, with the machine
	// still locked so that no change can slip in between.
	Track func(db int, key []byte)
	// Meter has what the client's commands came to, until the server collects it.
	Meter meter.Meter
	// Monitors, if set, counts those to whom MONITOR shows the client's commands.
	Monitors *atomic.Int32

	tokens  []token
	pruneAt int
	given   givenMisses
}

// A token is one that was granted to the client.
type token struct {
	db    int
	key   []byte
	token uint64
}

// Granted remembers a token, and now and then forgets those that are spent.
func (c *Client) Granted(db *cachestore.Txn, key []byte, granted uint64) {
	if len(c.tokens) >= c.pruneAt {
		c.tokens = slices.DeleteFunc(c.tokens, func(t token) bool { return !t.canFill(db) })
		c.pruneAt = 2*len(c.tokens) + 16
	}
	if n := len(c.tokens); n == 0 || c.tokens[n-1].token != granted {
		c.tokens = append(c.tokens, token{db.Index(), slices.Clone(key), granted})
	}
}

func (t token) canFill(db *cachestore.Txn) bool { return db.In(t.db).Loads().CanFill(t.key, t.token) }

// OwesFill reports whether the client has a token that can still fill. It must
// not wait then, or its fill would queue behind the wait.
func (c *Client) OwesFill(db *cachestore.Txn) bool {
	for n := len(c.tokens); n > 0 && !c.tokens[n-1].canFill(db); n-- {
		c.tokens = c.tokens[:n-1]
	}
	return len(c.tokens) > 0
}
