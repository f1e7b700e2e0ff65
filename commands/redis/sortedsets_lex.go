package redis

import (
	"bytes"
	"sort"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// A lexWalk finds a range of members in a sorted set whose scores differ, so that its
// members may be in any order. Like Redis, it starts at the first member that is within
// the near bound, and stops at the first that is beyond the far one. Its places count
// from the end at which it starts.
type lexWalk struct {
	z         *collection.SortedSet
	near, far bound
	reverse   bool
	passed    int // members
}

// needsWalk reports whether the span's members cannot be found by a search within one score.
func (s *span) needsWalk(c *commands.Call, z *collection.SortedSet) bool {
	if s.by != byMember || z.Len() == 0 || c.DB.Rules() < rules.V2 {
		return false
	}
	_, lowest := z.AtRank(0)
	_, highest := z.AtRank(z.Len() - 1)
	return lowest != highest
}

// walk returns the ranks of the span's members, after "LIMIT offset limit".
func (s *span) walk(c *commands.Call, z *collection.SortedSet, reverse bool, offset, limit int) (from, to int) {
	w := lexWalk{z: z, near: s.low, far: s.high, reverse: reverse}
	if reverse {
		w.near, w.far = s.high, s.low
	}
	from, to = w.places(offset, limit)
	c.Worked(rules.PassSteps * w.passed)
	return w.ranks(from, to)
}

func (w *lexWalk) places(offset, limit int) (from, to int) {
	length := w.z.Len()
	if offset < 0 || !w.reached(w.at(length-1)) || w.beyond(w.at(0)) {
		return 0, 0
	}
	start := w.start()
	if start == length || w.beyond(w.at(start)) {
		return 0, 0
	}
	skip, n := window(length-start, offset, limit)
	from = start + skip
	return from, w.find(from, from+n, w.beyond)
}

// start returns the first place within the near bound. In a large set Redis searches a
// skip list, whose answer is certain only if the members rise with their scores. A binary
// search gives that same answer.
func (w *lexWalk) start() int {
	if w.z.IsCompact() {
		return w.find(0, w.z.Len(), w.reached)
	}
	return sort.Search(w.z.Len(), func(place int) bool { return w.reached(w.at(place)) })
}

// find returns the first place in a range whose member is wanted, or else the range's end.
func (w *lexWalk) find(from, to int, wanted func(member []byte) bool) int {
	low, high := w.ranks(from, to)
	for member := range w.z.Range(low, high, w.reverse) {
		if wanted(member) {
			break
		}
		from++
		w.passed++
	}
	return from
}

func (w *lexWalk) ranks(from, to int) (low, high int) {
	if w.reverse {
		return w.z.Len() - to, w.z.Len() - from
	}
	return from, to
}

func (w *lexWalk) at(place int) []byte {
	rank, _ := w.ranks(place, place+1)
	member, _ := w.z.AtRank(rank)
	return member
}

func (w *lexWalk) reached(member []byte) bool {
	order := w.compare(member, &w.near)
	return order > 0 || order == 0 && !w.near.exclusive
}

func (w *lexWalk) beyond(member []byte) bool {
	order := w.compare(member, &w.far)
	return order > 0 || order == 0 && w.far.exclusive
}

// compare is positive if the walk comes to the bound before the member.
func (w *lexWalk) compare(member []byte, b *bound) int {
	order := bytes.Compare(member, b.member)
	switch b.infinite {
	case '-':
		order = 1
	case '+':
		order = -1
	}
	if w.reverse {
		return -order
	}
	return order
}
