package client

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
)

// A basis is what a value was made from.
type basis struct {
	tags []string
	// unproven says that the value may be older than its rows: the server has
	// not accepted the fill of it, or of a part of it.
	unproven bool
}

// A result is what the callers of one key get.
type result struct {
	value string
	err   error
	basis
}

// A loading is one running call of a loader. The loader's context carries it,
// which is how a fetch knows that it is inside another.
type loading struct {
	outer  *loading // the load that this one is inside, if any
	server *server
	prefix keyPrefix
	grants []grant // none if the server was unreachable
	// place is lent to one load at a time inside this one, while the server is
	// unreachable. Otherwise outer loads could fill the fallback, and then wait for it.
	place slots

	mu     sync.Mutex
	ended  bool
	shared basis             // of all the keys
	own    map[string]*basis // of each key alone; the map itself never changes
}

func (c *Client) newLoading(req request, keys []string, grants []grant) *loading {
	l := &loading{
		outer: req.outer.load, server: c.server, prefix: c.prefix, grants: grants,
		place: make(slots, 1), own: make(map[string]*basis, len(keys)),
	}
	l.shared.tags = slices.Clone(req.tags)
	for _, key := range keys {
		l.own[key] = new(basis)
	}
	return l
}

// inside returns the option of GETORLOCK that names the nearest load, from l outwards, to
// which s has granted a lock. Another Client's tokens may come from another cluster.
//
// Any key of a batch will do, but they may be under different guards, so each question
// draws anew.
func (l *loading) inside(s *server) []any {
	for ; l != nil; l = l.outer {
		if l.server == s && len(l.grants) > 0 {
			g := l.grants[rand.N(len(l.grants))]
			return []any{"INSIDE", g.key, g.token}
		}
	}
	return nil
}

// end returns the result for each key, given what the loader has returned.
func (l *loading) end(found rows, err error) map[string]result {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	results := make(map[string]result, len(l.own))
	for key, own := range l.own {
		tags := slices.Concat(l.shared.tags, own.tags)
		slices.Sort(tags)
		r := result{err: err, basis: basis{slices.Compact(tags), l.shared.unproven || own.unproven}}
		value, exists := found[key]
		if exists {
			r.value = value
		} else if err == nil {
			r.err = ErrNotFound
		}
		results[key] = r
	}
	return results
}

// A scope is the work of a loader for all its keys, or for one of them. The zero
// scope is outside any loader.
type scope struct {
	load  *loading
	basis *basis
}

type scopeKey struct{}

func (s scope) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, scopeKey{}, s)
}

// scopeOf returns the scope that ctx carries. A context can outlive its load, in
// a goroutine that the loader has started, and is then outside it.
func scopeOf(ctx context.Context) scope {
	s, ok := ctx.Value(scopeKey{}).(scope)
	if !ok {
		return scope{}
	}
	s.load.mu.Lock()
	defer s.load.mu.Unlock()
	if s.load.ended {
		return scope{}
	}
	return s
}

// add records that the scope's values are also made from b.
func (s scope) add(b basis) {
	if s.load == nil {
		return
	}
	s.load.mu.Lock()
	defer s.load.mu.Unlock()
	s.basis.tags = append(s.basis.tags, b.tags...)
	s.basis.unproven = s.basis.unproven || b.unproven
}
