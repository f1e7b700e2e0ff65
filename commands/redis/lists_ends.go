package redis

import (
	"bytes"
	"time"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
)

func push(last, creates bool) func(*commands.Call) error {
	return func(c *commands.Call) error {
		l, err := editAs[*collection.List](c, c.Args[1])
		if err != nil {
			return err
		}
		if creates || l.Len() > 0 {
			pushElements(c, c.Args[1], l, last, c.Args[2:]...)
		}
		c.Count(l.Len())
		return nil
	}
}

func pushElements(c *commands.Call, key []byte, l *collection.List, last bool, elements ...[]byte) {
	had := l.Len()
	for _, element := range elements {
		at, _ := endRange(l.Len(), 0, last)
		l.Insert(at, element)
	}
	edited(c, key, l, had, byEnd(last, "lpush", "rpush"))
}

func listPop(last bool) func(*commands.Call) error {
	return func(c *commands.Call) error {
		if len(c.Args) > 3 {
			return c.Cmd.ErrArity()
		}
		count, err := parsePopCount(c)
		if err != nil {
			return err
		}
		l, err := editAs[*collection.List](c, c.Args[1])
		switch counted := len(c.Args) == 3; {
		case err != nil:
			return err
		case counted && l.Len() == 0:
			c.NullArray()
		case counted:
			c.Array(min(count, l.Len()))
		case l.Len() == 0:
			c.Null()
		}
		return popElements(c, c.Args[1], l, last, min(count, l.Len()))
	}
}

func popElements(c *commands.Call, key []byte, l *collection.List, last bool, n int) error {
	var size replySize
	had := l.Len()
	from, to := endRange(had, n, last)
	for element := range l.Range(from, to, last) {
		size.add(element)
		c.Bulk(element)
	}
	if err := size.check(); err != nil || n == 0 {
		return err
	}
	l.DeleteRange(from, to)
	edited(c, key, l, had, byEnd(last, "lpop", "rpop"))
	return nil
}

func rpoplpush(c *commands.Call) error { return moveElement(c, lastEnd, firstEnd) }

func lmove(c *commands.Call) error {
	fromLast, err := parseEither(c.Args[3], "left", "right")
	if err != nil {
		return err
	}
	toLast, err := parseEither(c.Args[4], "left", "right")
	if err != nil {
		return err
	}
	return moveElement(c, fromLast, toLast)
}

func moveElement(c *commands.Call, fromLast, toLast bool) (err error) {
	waits, timeout := c.Cmd.Is(commands.Blocks), time.Duration(0)
	if waits {
		timeout, err = parseTimeout(c, c.Args[len(c.Args)-1])
		if err != nil {
			return err
		}
	}
	switch source, err := readAs[*collection.List](c, c.Args[1]); {
	case err != nil:
		return err
	case source.Len() > 0:
		return shiftElement(c, c.Args[1], c.Args[2], fromLast, toLast)
	case waits && !c.Atomic:
		c.NullArray()
		c.Block(c.Args[1:2], object.List, timeout)
	default:
		c.Null()
	}
	return nil
}

// shiftElement moves an element out of a list that has one.
func shiftElement(c *commands.Call, from, to []byte, fromLast, toLast bool) error {
	if err := c.NeedLog(); err != nil {
		return err
	}
	target, err := editAs[*collection.List](c, to)
	if err != nil {
		return err
	}
	source, _ := editAs[*collection.List](c, from)
	i, _ := endRange(source.Len(), 1, fromLast)
	element := bytes.Clone(source.At(i))
	// The push comes first, so that a list that is rotated is never empty.
	pushElements(c, to, target, toLast, element)
	return popElements(c, from, source, fromLast, 1)
}
