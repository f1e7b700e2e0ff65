package redis

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
)

func sortCommands() []commands.Command {
	const usage = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]"
	return []commands.Command{
		{Name: "sort", Args: usage + " [STORE destination]", Arity: -2, Keys: commands.OneKey, OptionKey: sortDestination, Flags: commands.MayWrite | commands.Grows, Run: sortKey, Summary: "Sorts a list, set or sorted set, and returns or stores the result."},
		{Name: "sort_ro", Args: usage, Arity: -2, Keys: commands.OneKey, Flags: commands.Reads, Run: sortKey, Summary: "SORT without STORE."},
	}
}

// A sortQuery is the options of SORT.
type sortQuery struct {
	by                 *keyPattern
	gets               []keyPattern
	offset, limit      int
	descending, alpha  bool
	unsorted, stores   bool
	destination, space []byte // space is reused for each key that a pattern makes
}

// A keyPattern names a string, or a hash's field, after an element: "w:*", "h:*->f".
type keyPattern struct {
	prefix, suffix, field []byte
	starred, itself       bool
}

func parseKeyPattern(arg []byte) (p keyPattern) {
	p.itself = string(arg) == "#"
	p.prefix, p.suffix, p.starred = bytes.Cut(arg, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

func (q *sortQuery) lookUp(c *commands.Call, p *keyPattern, element []byte) (value []byte, ok bool) {
	if p.itself {
		return element, true
	}
	if !p.starred || len(p.prefix)+len(element)+len(p.suffix) > table.MaxKey {
		return nil, false
	}
	q.space = append(append(append(q.space[:0], p.prefix...), element...), p.suffix...)
	it, _ := c.DB.Read(q.space)
	if h, isHash := it.Object.(*collection.Hash); isHash && p.field != nil {
		value, ok = h.Get(p.field)
	} else if it.Kind == object.String && p.field == nil {
		value, ok = it.Value, true
	}
	c.Worked(rules.VisitSteps + (len(q.space)+len(value))/rules.BytesCopied)
	return value, ok
}

func (q *sortQuery) parseOption(o *commands.Options, mayStore bool) (err error) {
	switch {
	case o.Take("asc", 0):
		q.descending = false
	case o.Take("desc", 0):
		q.descending = true
	case o.Take("alpha", 0):
		q.alpha = true
	case o.Take("limit", 2):
		q.offset, q.limit, err = parseTwoInts([][]byte{o.Next(), o.Next()})
	case o.Take("get", 1):
		q.gets = append(q.gets, parseKeyPattern(o.Next()))
	case o.Take("by", 1):
		q.by = new(parseKeyPattern(o.Next()))
		q.unsorted = q.unsorted || !q.by.starred
	case mayStore && o.Take("store", 1):
		q.destination, q.stores = o.Next(), true
		err = commands.CheckKey(q.destination)
	default:
		err = commands.ErrSyntax
	}
	return err
}

func sortKey(c *commands.Call) (err error) {
	q := sortQuery{limit: -1}
	for o := commands.Options(c.Args[2:]); err == nil && len(o) > 0; {
		err = q.parseOption(&o, c.Cmd.Is(commands.MayWrite))
	}
	if err == nil && q.stores {
		err = c.NeedLog()
	}
	if err != nil {
		return err
	}
	elements, err := q.elements(c)
	if err != nil {
		return err
	}
	if q.gets == nil {
		q.gets = []keyPattern{{itself: true}}
	}
	size := 0
	for _, element := range elements {
		size += (rules.BytesPerVisit + len(element)) * len(q.gets)
	}
	if err := c.Visit((size+len(elements)*commands.SizeOf(c.Args))/rules.BytesPerVisit, rules.VisitSteps); err != nil {
		return err
	}
	if q.stores {
		return q.store(c, elements)
	}
	q.reply(c, elements)
	return nil
}

// elements returns those that the query selects, in order.
func (q *sortQuery) elements(c *commands.Call) (items [][]byte, err error) {
	it, held := c.DB.Read(c.Args[1])
	switch v := it.Object.(type) {
	case *collection.List:
		from, to := q.narrow(v.Len())
		items = make([][]byte, 0, to-from)
		for element := range v.Range(from, to, q.unsorted && q.descending) {
			items = append(items, element)
		}
	case *collection.SortedSet:
		from, to := q.narrow(v.Len())
		items = make([][]byte, 0, to-from)
		for member := range v.Range(from, to, q.unsorted && q.descending) {
			items = append(items, member)
		}
	case *collection.Set:
		if q.unsorted && (q.stores || c.Atomic) { // Redis gives these an order that can be relied on
			q.unsorted, q.alpha, q.by = false, true, nil
		}
		items = make([][]byte, 0, v.Len())
		for member := range v.All() {
			items = append(items, member)
		}
	default:
		if held {
			return nil, commands.ErrWrongType
		}
	}
	c.Worked(rules.PassSteps * len(items))
	if q.unsorted {
		skip, n := window(len(items), q.offset, q.limit)
		return items[skip : skip+n], nil
	}
	return q.sort(c, items)
}

// narrow returns the range of an ordered collection that has to be read. If that is
// not to be sorted, this takes care of LIMIT.
func (q *sortQuery) narrow(length int) (from, to int) {
	if !q.unsorted {
		return 0, length
	}
	skip, n := window(length, q.offset, q.limit)
	q.offset = 0
	if q.descending {
		return length - skip - n, length - skip
	}
	return skip, skip + n
}

func (q *sortQuery) reply(c *commands.Call, elements [][]byte) {
	c.Array(len(elements) * len(q.gets))
	for _, element := range elements {
		for i := range q.gets {
			if value, ok := q.lookUp(c, &q.gets[i], element); ok {
				c.Bulk(value)
			} else {
				c.Null()
			}
		}
	}
}

func (q *sortQuery) store(c *commands.Call, elements [][]byte) error {
	l := collection.NewList()
	for _, element := range elements {
		for i := range q.gets {
			value, _ := q.lookUp(c, &q.gets[i], element)
			// GET can name one long value again and again.
			l.Insert(l.Len(), value)
			if l.Size() > MaxString {
				return commands.Error("ERR the result is over the limit of 512 MiB")
			}
		}
	}
	return storeResult(c, q.destination, l, "sortstore")
}

// sortDestination finds the key of SORT's last STORE. As in Redis, it passes
// over what it does not understand.
func sortDestination(_ *commands.Command, args [][]byte) ([]byte, bool) {
	var q sortQuery
	for o := commands.Options(args[2:]); len(o) > 0; {
		left := len(o)
		_ = q.parseOption(&o, true)
		if len(o) == left {
			o.Next()
		}
	}
	return q.destination, q.stores
}
