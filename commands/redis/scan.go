package redis

import (
	"math"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore/kinds"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/resp"
)

// scanOptions are those of SCAN and its kin.
type scanOptions struct {
	pattern *commands.Glob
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
		return 0, commands.Error("ERR invalid cursor")
	case arg[0] == '-':
		cursor = -cursor
	}
	return cursor, nil
}

func parseScanOptions(c *commands.Call, o commands.Options, takesType bool) (scanOptions, error) {
	s, pattern := scanOptions{count: 10}, []byte("*")
	for len(o) > 0 {
		switch {
		case o.Take("match", 1):
			pattern = o.Next()
		case takesType && o.Take("type", 1):
			s.kind = o.Next()
		case o.Take("count", 1):
			n, err := commands.ParseInt(o.Next())
			if err != nil {
				return s, err
			}
			s.count = int(n)
			if n < 1 {
				return s, commands.ErrSyntax
			}
		default:
			return s, commands.ErrSyntax
		}
	}
	err := setPattern(c, &s, pattern)
	return s, err
}

func setPattern(c *commands.Call, s *scanOptions, pattern []byte) (err error) {
	s.pattern, err = commands.CompileGlob(pattern)
	if err == nil {
		c.Worked(s.pattern.CompileSteps)
	}
	return err
}

func scan(c *commands.Call) error {
	cursor, err := parseCursor(c.Args[1])
	if err != nil {
		return err
	}
	s, err := parseScanOptions(c, c.Args[2:], true)
	if err != nil {
		return err
	}
	return listKeys(c, min(cursor, 1<<table.HashBits), s, func(next uint64) {
		c.Array(2)
		c.BulkInt(int64(next))
	})
}

func keys(c *commands.Call) error {
	s := scanOptions{count: math.MaxInt}
	if err := setPattern(c, &s, c.Args[1]); err != nil {
		return err
	}
	return listKeys(c, 0, s, func(uint64) {})
}

// keysPerTurn is how many keys a read searches before it lets the writer in. A writer that
// waits holds up every reader behind it.
const keysPerTurn = 4096

// listKeys answers KEYS or SCAN. It calls begin with the next cursor, and then writes the keys.
func listKeys(c *commands.Call, cursor uint64, s scanOptions, begin func(next uint64)) error {
	l, wanted := &c.Listing, s.count
	if l.Searched > 0 {
		cursor = l.Cursor
	}
	if !c.Atomic && !c.DB.Writable {
		s.count = min(wanted-l.Searched, keysPerTurn)
	}
	found, next := matchingKeys(c, cursor, s)
	if next != 0 && l.Searched+s.count < wanted {
		return keepPart(c, found, next)
	}
	begin(next)
	c.Array(l.Found + len(found))
	for _, part := range l.Parts {
		c.LendEncoded(part)
	}
	for _, key := range found {
		c.Bulk(key)
	}
	*l = commands.Listing{}
	return nil
}

// keepPart copies the keys of one turn, which the writer may then move, and ends the turn.
func keepPart(c *commands.Call, found [][]byte, next uint64) error {
	var part resp.Writer
	for _, key := range found {
		part.Bulk(key)
	}
	l := &c.Listing
	l.Cursor = next
	l.Searched += keysPerTurn
	l.Found += len(found)
	l.Parts = append(l.Parts, part.Buf)
	l.Size += len(part.Buf)
	if l.Size > resp.MaxReply {
		return commands.ErrBigReply
	}
	return c.Stop(commands.NeedsTurn)
}

func matchingKeys(c *commands.Call, cursor uint64, s scanOptions) (found [][]byte, next uint64) {
	next = c.DB.List(cursor, s.count, func(key []byte, kind object.Kind) {
		ofKind := s.kind == nil || strings.EqualFold(string(s.kind), kinds.Table[kind].Name)
		if ofKind && c.Matches(s.pattern, key) && c.Shows(commands.OfKey, key) {
			found = append(found, key)
		}
	})
	return found, next
}

func bulks(c *commands.Call, all [][]byte) {
	c.Array(len(all))
	for _, b := range all {
		c.Bulk(b)
	}
}
