package commands

import (
	"math"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
)

// scanOptions are those of SCAN and its kin.
type scanOptions struct {
	pattern *Glob
	count   int
	kind    []byte // TYPE, which only SCAN takes
}

func parseCursor(arg []byte) (uint64, error) {
	// As in C's strtoul, it may be empty, and may have a sign that wraps it around.
	digits := string(arg)
	if len(arg) > 0 && (arg[0] == '+' || arg[0] == '-') {
		digits = digits[1:]
	}
	cursor, err := strconv.ParseUint(digits, 10, 64)
	switch {
	case len(arg) == 0:
	case err != nil:
		return 0, Error("ERR invalid cursor")
	case arg[0] == '-':
		cursor = -cursor
	}
	return cursor, nil
}

func (c *Call) parseScanOptions(o options, takesType bool) (scanOptions, error) {
	s, pattern := scanOptions{count: 10}, []byte("*")
	for len(o) > 0 {
		switch {
		case o.take("match", 1):
			pattern = o.next()
		case takesType && o.take("type", 1):
			s.kind = o.next()
		case o.take("count", 1):
			n, err := ParseInt(o.next())
			if err != nil {
				return s, err
			}
			if s.count = int(n); n < 1 {
				return s, ErrSyntax
			}
		default:
			return s, ErrSyntax
		}
	}
	err := c.setPattern(&s, pattern)
	return s, err
}

func (c *Call) setPattern(s *scanOptions, pattern []byte) (err error) {
	if s.pattern, err = CompileGlob(pattern); err == nil {
		c.worked(s.pattern.steps)
	}
	return err
}

func scan(c *Call) error {
	cursor, err := parseCursor(c.Args[1])
	if err != nil {
		return err
	}
	s, err := c.parseScanOptions(c.Args[2:], true)
	if err != nil {
		return err
	}
	found, cursor := matchingKeys(c, min(cursor, 1<<table.HashBits), s)
	c.Array(2)
	c.BulkInt(int64(cursor))
	c.bulks(found)
	return nil
}

func keys(c *Call) error {
	s := scanOptions{count: math.MaxInt}
	if err := c.setPattern(&s, c.Args[1]); err != nil {
		return err
	}
	found, _ := matchingKeys(c, 0, s)
	c.bulks(found)
	return nil
}

func matchingKeys(c *Call, cursor uint64, s scanOptions) (found [][]byte, next uint64) {
	next = c.db.List(cursor, s.count, func(key []byte, kind object.Kind) {
		if (s.kind == nil || strings.EqualFold(string(s.kind), typeName(kind))) && c.matches(s.pattern, key) {
			found = append(found, key)
		}
	})
	return found, next
}

func (c *Call) bulks(all [][]byte) {
	c.Array(len(all))
	for _, b := range all {
		c.Bulk(b)
	}
}
