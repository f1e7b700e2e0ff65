package redis

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/commands"
)

// An axis is what the ends of a range of a sorted set are given in.
type axis uint8

const (
	byRank axis = iota
	byScore
	byMember
)

// A span is a range on some axis. Every command turns it into ranks.
type span struct {
	by        axis
	low, high bound
}

// A bound is one end of a span.
type bound struct {
	rank      int
	score     float64
	member    []byte
	infinite  byte // '-' or '+' for the bounds that lie outside all members
	exclusive bool
}

func parseSpan(by axis, low, high []byte) (s span, err error) {
	s.by = by
	if by == byRank {
		s.low.rank, s.high.rank, err = parseTwoInts([][]byte{low, high})
	} else if err = s.low.parse(by, low); err == nil {
		err = s.high.parse(by, high)
	}
	return s, err
}

func (b *bound) parse(by axis, arg []byte) error {
	var ok bool
	arg, b.exclusive = bytes.CutPrefix(arg, []byte("("))
	switch {
	case by == byScore:
		b.score, _, ok = parseLooseDouble(arg)
		if !ok {
			return commands.Error("ERR min or max is not a float")
		}
	case b.exclusive:
		b.member = arg
	case string(arg) == "-" || string(arg) == "+":
		b.infinite = arg[0]
	default:
		b.member, ok = bytes.CutPrefix(arg, []byte("["))
		if !ok {
			return commands.Error("ERR min or max not valid string range item")
		}
	}
	return nil
}

// ranks returns the span's bounds in z.
func (s *span) ranks(c *commands.Call, z *collection.SortedSet) (from, to int) {
	if s.needsWalk(c, z) {
		return s.walk(c, z, false, 0, -1)
	}
	if s.by == byRank {
		return indexRange(s.low.rank, s.high.rank, z.Len())
	}
	from = s.low.search(z, s.by, s.low.exclusive)
	return from, max(from, s.high.search(z, s.by, !s.high.exclusive))
}

// search returns the rank of the first member that is at the bound or, if past is
// set, beyond it.
func (b *bound) search(z *collection.SortedSet, by axis, past bool) int {
	switch {
	case by == byScore:
		return z.SearchScore(b.score, past)
	case b.infinite == '-':
		return 0
	case b.infinite == '+':
		return z.Len()
	}
	return z.SearchMember(b.member, past)
}

func countSpan(by axis) func(*commands.Call) error {
	return func(c *commands.Call) error {
		s, err := parseSpan(by, c.Args[2], c.Args[3])
		if err != nil {
			return err
		}
		z, err := readAs[*collection.SortedSet](c, c.Args[1])
		from, to := s.ranks(c, z)
		c.Count(to - from)
		return err
	}
}

func removeSpan(by axis) func(*commands.Call) error {
	return func(c *commands.Call) error {
		s, err := parseSpan(by, c.Args[2], c.Args[3])
		if err != nil {
			return err
		}
		z, err := editAs[*collection.SortedSet](c, c.Args[1])
		if err != nil {
			return err
		}
		had := z.Len()
		z.DeleteRange(s.ranks(c, z))
		removed(c, c.Args[1], z, had, c.Cmd.Name)
		return nil
	}
}

// A rangeQuery is a call of ZRANGE, or of one of the older commands that fix its
// axis and direction.
type rangeQuery struct {
	open       bool // the axis and direction may be given as options
	by         axis
	reverse    bool
	withScores bool
	offset     int
	limit      int // negative for none
	span       span
}

// parse reads the arguments after the key.
func (q *rangeQuery) parse(args [][]byte, stores bool) (err error) {
	q.limit = -1
	for o := commands.Options(args[2:]); err == nil && len(o) > 0; {
		err = q.parseOption(&o, stores)
	}
	switch {
	case err != nil:
	case q.limit != -1 && q.by == byRank:
		err = commands.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.withScores && q.by == byMember:
		err = commands.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	case q.reverse && q.by != byRank:
		q.span, err = parseSpan(q.by, args[1], args[0])
	default:
		q.span, err = parseSpan(q.by, args[0], args[1])
	}
	return err
}

func (q *rangeQuery) parseOption(o *commands.Options, stores bool) (err error) {
	switch {
	case !stores && o.Take("withscores", 0):
		q.withScores = true
	case o.Take("limit", 2):
		q.offset, q.limit, err = parseTwoInts([][]byte{o.Next(), o.Next()})
	case q.open && !q.reverse && o.Take("rev", 0):
		q.reverse = true
	case q.open && q.by == byRank && o.Take("byscore", 0):
		q.by = byScore
	case q.open && q.by == byRank && o.Take("bylex", 0):
		q.by = byMember
	default:
		err = commands.ErrSyntax
	}
	return err
}

// ranks returns the bounds of the members that the query selects.
func (q *rangeQuery) ranks(c *commands.Call, z *collection.SortedSet) (from, to int) {
	if q.span.needsWalk(c, z) {
		return q.span.walk(c, z, q.reverse, q.offset, q.limit)
	}
	from, to = q.span.ranks(c, z)
	switch {
	case q.by == byRank && q.reverse:
		return z.Len() - to, z.Len() - from
	case q.by == byRank:
		return from, to
	case q.offset < 0:
		return 0, 0
	}
	skip, n := window(to-from, q.offset, q.limit)
	if q.reverse {
		return to - skip - n, to - skip
	}
	return from + skip, from + skip + n
}

// window applies "LIMIT offset count" to total elements: it returns how many to
// skip, and how many to take. A negative count takes the rest.
func window(total, offset, count int) (skip, n int) {
	skip = min(max(offset, 0), total)
	if count < 0 {
		return skip, total - skip
	}
	return skip, min(count, total-skip)
}

func (q rangeQuery) run(c *commands.Call) error {
	args, stores := operandArgs(c), c.Cmd.Is(commands.Writes)
	if err := q.parse(args[1:], stores); err != nil {
		return err
	}
	z, err := readAs[*collection.SortedSet](c, args[0])
	if err != nil {
		return err
	}
	from, to := q.ranks(c, z)
	if stores {
		return deliverRanked(c, collect(z.Range(from, to, false)), false)
	}
	pairs(c, to-from, q.withScores)
	for member, score := range z.Range(from, to, q.reverse) {
		scored(c, member, score, q.withScores)
	}
	return nil
}
