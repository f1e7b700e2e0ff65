package redis

import (
	"iter"
	"math"
	"math/rand/v2"

	"github.com/corral-cache/corral/commands"
)

// This file has the commands that hashes, sets and sorted sets have in common.

// A keyed container has distinct members, each with a value.
type keyed[V any] interface {
	container
	Get(member []byte) (V, bool)
	Delete(member []byte) bool
	Scan(cursor uint64, count int, visit func([]byte, V)) uint64
	Pick(rng *rand.Rand) []byte
	Sample(rng *rand.Rand, count int, repeats bool) iter.Seq2[[]byte, V]
}

func hasMember[T keyed[V], V any](c *commands.Call) error {
	v, err := readAs[T](c, c.Args[1])
	_, held := v.Get(c.Args[2])
	c.Flag(held)
	return err
}

// lookUp makes a command that writes the value of one member, or of several in an array.
func lookUp[T keyed[V], V any](write func(*commands.Call, V)) func(*commands.Call) error {
	return func(c *commands.Call) error {
		v, err := readAs[T](c, c.Args[1])
		if c.Cmd.Arity < 0 {
			c.Array(len(c.Args) - 2)
		}
		for _, member := range c.Args[2:] {
			if value, held := v.Get(member); held {
				write(c, value)
			} else {
				c.Null()
			}
		}
		return err
	}
}

// removeMembers is HDEL, SREM and ZREM. The event is named after the command.
func removeMembers[T keyed[V], V any](c *commands.Call) error {
	v, err := editAs[T](c, c.Args[1])
	if err != nil {
		return err
	}
	had := v.Len()
	for _, member := range c.Args[2:] {
		v.Delete(member)
	}
	removed(c, c.Args[1], v, had, c.Cmd.Name)
	return nil
}

// scanMembers makes a SCAN of one collection. Without text, it leaves values out.
func scanMembers[T keyed[V], V any](text func(V) []byte) func(*commands.Call) error {
	return func(c *commands.Call) error {
		cursor, err := parseCursor(c.Args[2])
		if err != nil {
			return err
		}
		v, err := readAs[T](c, c.Args[1])
		var s scanOptions
		if v.Len() > 0 {
			s, err = parseScanOptions(c, c.Args[3:], false)
		}
		if err != nil {
			return err
		}
		var found [][]byte
		cursor = v.Scan(cursor, s.count, func(member []byte, value V) {
			if !c.Matches(s.pattern, member) {
				return
			}
			found = append(found, member)
			if text != nil {
				found = append(found, text(value))
			}
		})
		c.Array(2)
		c.BulkInt(int64(cursor))
		bulks(c, found)
		return nil
	}
}

// randomMembers makes a command that picks members, and after the keyword (if it
// has one) also writes their values.
func randomMembers[T keyed[V], V any](keyword string, write func(*commands.Call, V)) func(*commands.Call) error {
	return func(c *commands.Call) error {
		if len(c.Args) == 2 {
			return randomMember[T](c)
		}
		count, withValues, err := parsePicks(c.Args[2:], keyword)
		if err != nil {
			return err
		}
		v, err := readAs[T](c, c.Args[1])
		n := min(count, v.Len())
		if count < 0 {
			n = -count * min(v.Len(), 1)
		}
		if count < 0 && n > maxRepeats {
			return commands.Errorf("ERR a count of %d is over the limit of %d picks with repeats", count, maxRepeats)
		}
		pairs(c, n, withValues)
		for member, value := range v.Sample(c.DB.Rand, n, count < 0) {
			pair(c, member, withValues)
			if withValues {
				write(c, value)
			}
		}
		return err
	}
}

func randomMember[T keyed[V], V any](c *commands.Call) error {
	v, err := readAs[T](c, c.Args[1])
	if v.Len() == 0 {
		c.Null()
	} else {
		c.Bulk(v.Pick(c.DB.Rand))
	}
	return err
}

func parsePicks(o commands.Options, keyword string) (count int, withValues bool, err error) {
	if keyword == "" && len(o) > 1 {
		return 0, false, commands.ErrSyntax
	}
	count, err = parseSigned(o.Next())
	if err != nil {
		return 0, false, err
	}
	withValues = o.Take(keyword, 0)
	switch {
	case len(o) > 0:
		err = commands.ErrSyntax
	case withValues && max(count, -count) > math.MaxInt64/2:
		err = commands.Error("ERR value is out of range")
	}
	return count, withValues, err
}

// pairs starts an array of n members, which may each come with a value. RESP3 nests
// the two, and RESP2 does not.
func pairs(c *commands.Call, n int, withValues bool) {
	if withValues && !c.RESP3 {
		n *= 2
	}
	c.Array(n)
}

// pair writes one of those members, ahead of its value.
func pair(c *commands.Call, member []byte, withValue bool) {
	if withValue && c.RESP3 {
		c.Array(2)
	}
	c.Bulk(member)
}
