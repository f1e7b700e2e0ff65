package commands

import (
	"slices"

	"github.com/corral-cache/corral/cachestore"
)

// A token is one that was granted to this session.
type token struct {
	db    int
	key   []byte
	token uint64
}

// granted remembers a token, and now and then forgets those that are spent.
func (s *Session) granted(db *cachestore.Txn, key []byte, granted uint64) {
	if len(s.tokens) >= s.pruneAt {
		s.tokens = slices.DeleteFunc(s.tokens, func(t token) bool { return !t.canFill(db) })
		s.pruneAt = 2*len(s.tokens) + 16
	}
	if n := len(s.tokens); n == 0 || s.tokens[n-1].token != granted {
		s.tokens = append(s.tokens, token{db.Index(), slices.Clone(key), granted})
	}
}

func (t token) canFill(db *cachestore.Txn) bool { return db.In(t.db).CanFill(t.key, t.token) }

// owesFill reports whether the session has a token that can still fill. It must
// not wait then, or its fill would queue behind the wait.
func (s *Session) owesFill(db *cachestore.Txn) bool {
	for n := len(s.tokens); n > 0 && !s.tokens[n-1].canFill(db); n-- {
		s.tokens = s.tokens[:n-1]
	}
	return len(s.tokens) > 0
}
