package copier

import (
	"bytes"
	"slices"
	"sync"
	"time"
)

const (
	// A key that has less than this to live may be gone from one server, and not yet from the other.
	expiryMargin = time.Second
	// Deadlines that are worked out from a ttl are this close.
	ttlErrorMillis = 2000
)

// A comparison is what was found of one key.
type comparison struct {
	key                      string
	equal, onTarget, refused bool
}

// compare reads the keys on both servers. It leaves out those that are refused or spared,
// which the copier never changes. After an error it returns nothing.
func (c *copier) compare(db int, keys []string) []comparison {
	found := c.compareValues(db, keys)
	var atRisk []string
	for _, f := range found {
		if f.onTarget && !f.equal {
			atRisk = append(atRisk, f.key)
		}
	}
	spared := c.spare(db, atRisk)
	if c.failure() != nil {
		return nil
	}
	return slices.DeleteFunc(found, func(f comparison) bool { return f.refused || spared[f.key].exists() })
}

func (c *copier) compareValues(db int, keys []string) []comparison {
	var got []record
	var reading sync.WaitGroup
	reading.Go(func() { got = c.target.read(db, keys) })
	want := c.source.read(db, keys)
	reading.Wait()
	if c.failure() != nil {
		return nil
	}
	c.resize()
	found := make([]comparison, len(keys))
	var large []*comparison
	for i, key := range keys {
		c.adapt(db, &want[i])
		found[i] = comparison{key: key, onTarget: got[i].kind != nil || got[i].obstacle.exists()}
		switch {
		case want[i].obstacle.exists():
			found[i].refused = true
		case want[i].large || got[i].large:
			large = append(large, &found[i])
		default:
			found[i].equal = c.equal(&want[i], &got[i])
		}
	}
	for _, f := range large {
		f.equal, f.refused = c.compareLarge(place{db, f.key})
	}
	return found
}

func (c *copier) compareLarge(at place) (equal, refused bool) {
	var got record
	var gotSteady bool
	var reading sync.WaitGroup
	reading.Go(func() { got, gotSteady = c.target.walk(at.db, at.key, everyPage) })
	want, steady := c.walkSource(at, everyPage)
	reading.Wait()
	if c.failure() != nil || got.obstacle.exists() {
		return false, want.obstacle.exists()
	}
	equal = steady && gotSteady && c.equal(&want, &got) || c.isExpiring(&want) && c.isExpiring(&got)
	return equal, want.obstacle.exists()
}

func (c *copier) equal(want, got *record) bool {
	switch {
	case got.obstacle.exists():
		return false
	case want.kind == nil || got.kind == nil:
		return c.isExpiring(want) && c.isExpiring(got)
	case want.kind != got.kind || !c.sameDeadline(want.deadline, got.deadline) || !bytes.Equal(want.traits.Raw, got.traits.Raw):
		return false
	case want.large:
		return want.sum == got.sum
	}
	return bytes.Equal(want.content.Raw, got.content.Raw) || want.kind.digest(0, want.content) == got.kind.digest(0, got.content)
}

// isExpiring reports whether a key holds nothing, or is about to by either server's clock.
func (c *copier) isExpiring(r *record) bool {
	latest := time.Now().Add(max(c.source.clockAhead, c.target.clockAhead) + expiryMargin)
	return r.kind == nil || r.deadline != 0 && r.deadline <= latest.UnixMilli()
}

func (c *copier) sameDeadline(a, b int64) bool {
	if c.source.hasDeadlines && c.target.hasDeadlines || a == 0 || b == 0 {
		return a == b
	}
	return max(a-b, b-a) <= ttlErrorMillis
}
