package redis

import (
	"math"
	"time"

	"github.com/corral-cache/corral/commands"
)

// This file has the pops that choose among several keys, or wait for one. Lists
// and sorted sets share them.

const errNumKeys = commands.Error("ERR numkeys should be greater than 0")

// The ends of a list or a sorted set. They are the values of each parameter named last.
const firstEnd, lastEnd = false, true

var keysThenTimeout = commands.Keys{First: 1, Last: -2, Step: 1}

// A popper takes n elements from one end of the collection under key, and writes them.
type popper[T container] func(c *commands.Call, key []byte, v T, last bool, n int) error

// parsePopCount reads "key [count]".
func parsePopCount(c *commands.Call) (int, error) {
	switch len(c.Args) {
	case 2:
		return 1, nil
	case 3:
		return parseAtLeast(c.Args[2], 0, errNotPositive)
	}
	return 0, commands.ErrSyntax
}

// parseTimeout reads a blocking pop's seconds, of which 0 means no end.
func parseTimeout(c *commands.Call, arg []byte) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	seconds, _, ok := scanDouble(arg)
	switch millis := math.Ceil(seconds * 1000); {
	case !ok:
		return 0, commands.Error("ERR timeout is not a float or out of range")
	case millis < 0:
		return 0, commands.Error("ERR timeout is negative")
	case millis >= float64(math.MaxInt64-c.DB.Now):
		return 0, commands.Error("ERR timeout is out of range")
	default:
		return time.Duration(min(millis, float64(longest.Milliseconds()))) * time.Millisecond, nil
	}
}

// popFirst opens the first of keys that holds something, and starts the reply with
// that key. If there is none, it writes the whole reply and v is empty, and a
// command that Blocks then waits.
func popFirst[T container](c *commands.Call, keys [][]byte, timeout time.Duration, replyLen int) (key []byte, v T, err error) {
	for _, key := range keys {
		v, err = readAs[T](c, key)
		if err == nil && v.Len() > 0 {
			err = c.NeedLog()
		}
		if err != nil {
			return nil, v, err
		}
		if v.Len() > 0 {
			c.Array(replyLen)
			c.Bulk(key)
			v, err = editAs[T](c, key)
			return key, v, err
		}
	}
	c.NullArray()
	if c.Cmd.Is(commands.Blocks) {
		c.Block(keys, v.Kind(), timeout)
	}
	return nil, v, nil
}

// blockingPop makes "key [key ...] timeout", whose reply is the key and one element
// in replyLen items.
func blockingPop[T container](pop popper[T], last bool, replyLen int) func(*commands.Call) error {
	return func(c *commands.Call) error {
		end := len(c.Args) - 1
		timeout, err := parseTimeout(c, c.Args[end])
		if err != nil {
			return err
		}
		key, v, err := popFirst[T](c, c.Args[1:end], timeout, replyLen)
		if err != nil || v.Len() == 0 {
			return err
		}
		return pop(c, key, v, last, 1)
	}
}

// multiPop makes "[timeout] numkeys key [key ...] first|last [COUNT count]".
func multiPop[T container](pop popper[T], first, last string) func(*commands.Call) error {
	return func(c *commands.Call) error {
		keys, fromLast, count, err := parseMultiPop(c.Args[c.Cmd.Keys.Count:], first, last)
		var timeout time.Duration
		if err == nil && c.Cmd.Is(commands.Blocks) {
			timeout, err = parseTimeout(c, c.Args[1])
		}
		if err != nil {
			return err
		}
		key, v, err := popFirst[T](c, keys, timeout, 2)
		if err != nil || v.Len() == 0 {
			return err
		}
		c.Array(min(count, v.Len()))
		return pop(c, key, v, fromLast, min(count, v.Len()))
	}
}

func parseMultiPop(o commands.Options, first, last string) (keys [][]byte, fromLast bool, count int, err error) {
	n, err := parseAtLeast(o.Next(), 1, errNumKeys)
	if err != nil {
		return nil, false, 0, err
	}
	if n >= len(o) {
		return nil, false, 0, commands.ErrSyntax
	}
	keys, o, count = o[:n], o[n:], 1
	fromLast, err = parseEither(o.Next(), first, last)
	if err == nil && o.Take("count", 1) {
		count, err = parseAtLeast(o.Next(), 1, commands.Error("ERR count should be greater than 0"))
	}
	if err == nil && len(o) > 0 {
		err = commands.ErrSyntax
	}
	return keys, fromLast, count, err
}

// endRange returns the bounds of the first or last n of length elements.
func endRange(length, n int, last bool) (from, to int) {
	if last {
		return length - n, length
	}
	return 0, n
}

// byEnd returns the event for one end or the other.
func byEnd(last bool, atFirst, atLast string) string {
	if last {
		return atLast
	}
	return atFirst
}
