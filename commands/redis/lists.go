package redis

import (
	"math"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func listCommands() []commands.Command {
	type list = *collection.List
	const grows, blocks = commands.Writes | commands.Grows, commands.MayWrite | commands.Blocks
	const pushed, moved = "key element [element ...]", "source destination <LEFT|RIGHT> <LEFT|RIGHT>"
	const chosen = "numkeys key [key ...] <LEFT|RIGHT> [COUNT count]"
	return []commands.Command{
		{Name: "lpush", Args: pushed, Arity: -3, Keys: commands.OneKey, Flags: grows, Run: push(firstEnd, true), Summary: "Adds elements at the start."},
		{Name: "rpush", Args: pushed, Arity: -3, Keys: commands.OneKey, Flags: grows, Run: push(lastEnd, true), Summary: "Adds elements at the end."},
		{Name: "lpushx", Args: pushed, Arity: -3, Keys: commands.OneKey, Flags: grows, Run: push(firstEnd, false), Summary: "Adds elements at the start, if the list is there."},
		{Name: "rpushx", Args: pushed, Arity: -3, Keys: commands.OneKey, Flags: grows, Run: push(lastEnd, false), Summary: "Adds elements at the end, if the list is there."},
		{Name: "linsert", Args: "key <BEFORE|AFTER> pivot element", Arity: 5, Keys: commands.OneKey, Flags: grows, Run: linsert, Summary: "Adds an element beside another."},
		{Name: "lset", Args: "key index element", Arity: 4, Keys: commands.OneKey, Flags: grows, Run: lset, Summary: "Replaces an element."},
		{Name: "lrem", Args: "key count element", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: lrem, Summary: "Removes copies of an element."},
		{Name: "ltrim", Args: "key start stop", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: ltrim, Summary: "Removes all but a range."},
		{Name: "lpop", Args: "key [count]", Arity: -2, Keys: commands.OneKey, Flags: commands.Writes, Run: listPop(firstEnd), Summary: "Takes elements from the start."},
		{Name: "rpop", Args: "key [count]", Arity: -2, Keys: commands.OneKey, Flags: commands.Writes, Run: listPop(lastEnd), Summary: "Takes elements from the end."},
		{Name: "lmpop", Args: chosen, Arity: -4, Keys: commands.Keys{Count: 1}, Flags: commands.Writes, Run: multiPop(popElements, "left", "right"), Summary: "Takes elements from the first list that has any."},
		{Name: "lmove", Args: moved, Arity: 5, Keys: commands.TwoKeys, Flags: grows, Run: lmove, Summary: "Moves an element from one list's end to another's."},
		{Name: "rpoplpush", Args: "source destination", Arity: 3, Keys: commands.TwoKeys, Flags: grows, Run: rpoplpush, Summary: "LMOVE from the right to the left."},
		{Name: "blpop", Args: "key [key ...] timeout", Arity: -3, Keys: keysThenTimeout, Flags: blocks, Run: blockingPop(popElements, firstEnd, 2), Summary: "Takes the first element of one of the lists, or waits for it."},
		{Name: "brpop", Args: "key [key ...] timeout", Arity: -3, Keys: keysThenTimeout, Flags: blocks, Run: blockingPop(popElements, lastEnd, 2), Summary: "Takes the last element of one of the lists, or waits for it."},
		{Name: "blmpop", Args: "timeout " + chosen, Arity: -5, Keys: commands.Keys{Count: 2}, Flags: blocks, Run: multiPop(popElements, "left", "right"), Summary: "LMPOP that waits for an element."},
		{Name: "blmove", Args: moved + " timeout", Arity: 6, Keys: commands.TwoKeys, Flags: blocks | commands.Grows, Run: lmove, Summary: "LMOVE that waits for an element."},
		{Name: "brpoplpush", Args: "source destination timeout", Arity: 4, Keys: commands.TwoKeys, Flags: blocks | commands.Grows, Run: rpoplpush, Summary: "RPOPLPUSH that waits for an element."},
		{Name: "llen", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: length[list], Summary: "Counts the elements."},
		{Name: "lindex", Args: "key index", Arity: 3, Keys: commands.OneKey, Flags: commands.Reads, Run: lindex, Summary: "Returns one element."},
		{Name: "lrange", Args: "key start stop", Arity: 4, Keys: commands.OneKey, Flags: commands.Reads, Run: lrange, Summary: "Returns a range of elements."},
		{Name: "lpos", Args: "key element [RANK rank] [COUNT count] [MAXLEN length]", Arity: -3, Keys: commands.OneKey, Flags: commands.Reads, Run: lpos, Summary: "Returns the indexes of an element."},
	}
}

func linsert(c *commands.Call) error {
	after, err := parseEither(c.Args[2], "before", "after")
	if err != nil {
		return err
	}
	l, err := editAs[*collection.List](c, c.Args[1])
	if err != nil {
		return err
	}
	had := l.Len()
	for i := range l.Find(c.Args[3], 0, had, false) {
		searched(c, l, i, c.Args[3])
		if after {
			i++
		}
		l.Insert(i, c.Args[4])
		edited(c, c.Args[1], l, had, "linsert")
		c.Count(had + 1)
		return nil
	}
	searched(c, l, had, c.Args[3])
	c.Count(-min(had, 1)) // -1 for a missing pivot, 0 for a missing key
	return nil
}

// searched counts the steps of comparing so many of a list's elements with a given one.
func searched(c *commands.Call, l *collection.List, passed int, element []byte) {
	c.Worked(rules.PassSteps * passed)
	c.Copied(min(passed*len(element), int(l.Size())))
}

// parseIndex reads an index that is negative from the end, and reports whether the
// list has it.
func parseIndex(arg []byte, l *collection.List) (i int, ok bool, err error) {
	n, err := commands.ParseInt(arg)
	i = int(n)
	if i < 0 {
		i += l.Len()
	}
	return i, err == nil && i >= 0 && i < l.Len(), err
}

func lindex(c *commands.Call) error {
	l, err := readAs[*collection.List](c, c.Args[1])
	if l.Len() == 0 {
		c.Null()
		return err
	}
	i, ok, err := parseIndex(c.Args[2], l)
	if ok {
		c.Bulk(l.At(i))
	} else {
		c.Null()
	}
	return err
}

func lset(c *commands.Call) error {
	l, err := editAs[*collection.List](c, c.Args[1])
	if err != nil {
		return err
	}
	switch i, ok, err := parseIndex(c.Args[2], l); {
	case l.Len() == 0:
		return errNoKey
	case err != nil:
		return err
	case !ok:
		return commands.Error("ERR index out of range")
	default:
		l.Set(i, c.Args[3])
	}
	edited(c, c.Args[1], l, l.Len(), "lset")
	c.OK()
	return nil
}

func lrange(c *commands.Call) error {
	start, stop, err := parseTwoInts(c.Args[2:])
	if err != nil {
		return err
	}
	l, err := readAs[*collection.List](c, c.Args[1])
	from, to := indexRange(start, stop, l.Len())
	c.Array(to - from)
	for element := range l.Range(from, to, false) {
		c.Bulk(element)
	}
	return err
}

func ltrim(c *commands.Call) error {
	start, stop, err := parseTwoInts(c.Args[2:])
	if err != nil {
		return err
	}
	l, err := editAs[*collection.List](c, c.Args[1])
	if err != nil {
		return err
	}
	if had := l.Len(); had > 0 {
		from, to := indexRange(start, stop, had)
		l.DeleteRange(to, had)
		l.DeleteRange(0, from)
		edited(c, c.Args[1], l, had, "ltrim")
	}
	c.OK()
	return nil
}

func lrem(c *commands.Call) error {
	n, err := commands.ParseInt(c.Args[2])
	if err != nil {
		return err
	}
	count := int(max(n, -math.MaxInt64))
	l, err := editAs[*collection.List](c, c.Args[1])
	if err != nil {
		return err
	}
	had := l.Len()
	searched(c, l, l.DeleteEqual(c.Args[3], orAll(max(count, -count)), count < 0), c.Args[3])
	removed(c, c.Args[1], l, had, "lrem")
	return nil
}

// orAll reads a limit of 0 as none.
func orAll(limit int) int {
	if limit == 0 {
		return math.MaxInt
	}
	return limit
}

// A listSearch is the options of LPOS.
type listSearch struct {
	rank, maxLen int
	count        int // -1 for one index that is not in an array
}

func parseListSearch(o commands.Options) (s listSearch, err error) {
	for s.rank, s.count = 1, -1; err == nil && len(o) > 0; {
		switch {
		case o.Take("rank", 1):
			s.rank, err = parseSigned(o.Next())
			if err == nil && s.rank == 0 {
				err = commands.Error("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list")
			}
		case o.Take("count", 1):
			s.count, err = parseAtLeast(o.Next(), 0, commands.Error("ERR COUNT can't be negative"))
		case o.Take("maxlen", 1):
			s.maxLen, err = parseAtLeast(o.Next(), 0, commands.Error("ERR MAXLEN can't be negative"))
		default:
			err = commands.ErrSyntax
		}
	}
	return s, err
}

// run also returns how many elements it passed.
func (s listSearch) run(l *collection.List, element []byte) (found []int, passed int) {
	from, to := endRange(l.Len(), min(orAll(s.maxLen), l.Len()), s.rank < 0)
	skip := max(s.rank, -s.rank) - 1
	for i := range l.Find(element, from, to, s.rank < 0) {
		skip--
		if skip >= 0 {
			continue
		}
		found = append(found, i)
		if len(found) >= orAll(s.count) {
			return found, l.Distance(i, s.rank < 0)
		}
	}
	return found, to - from
}

func lpos(c *commands.Call) error {
	s, err := parseListSearch(c.Args[3:])
	if err != nil {
		return err
	}
	l, err := readAs[*collection.List](c, c.Args[1])
	found, passed := s.run(l, c.Args[2])
	searched(c, l, passed, c.Args[2])
	if s.count >= 0 {
		c.Array(len(found))
	} else if found == nil {
		c.Null()
	}
	for _, i := range found {
		c.Count(i)
	}
	return err
}
