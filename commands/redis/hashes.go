package redis

import (
	"math/big"
	"strconv"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/commands"
)

const scanUsage = "key cursor [MATCH pattern] [COUNT count]"

func hashCommands() []commands.Command {
	type hash = *collection.Hash
	const grows = commands.Writes | commands.Grows
	const reads = commands.Reads | commands.Holds
	asIs := func(value []byte) []byte { return value }
	return []commands.Command{
		{Name: "hset", Args: "key field value [field value ...]", Arity: -4, Keys: commands.OneKey, Members: commands.FieldPairs, Flags: grows, Run: hset, Summary: "Stores fields, and returns how many are new."},
		{Name: "hmset", Args: "key field value [field value ...]", Arity: -4, Keys: commands.OneKey, Members: commands.FieldPairs, Flags: grows, Run: hmset, Summary: "Stores fields."},
		{Name: "hsetnx", Args: "key field value", Arity: 4, Keys: commands.OneKey, Members: commands.OneMember, Flags: grows, Run: hsetNX, Summary: "Stores a field if it is missing."},
		{Name: "hincrby", Args: "key field increment", Arity: 4, Keys: commands.OneKey, Members: commands.OneMember, Flags: grows, Run: hincrBy, Summary: "Adds to the integer in a field."},
		{Name: "hincrbyfloat", Args: "key field increment", Arity: 4, Keys: commands.OneKey, Members: commands.OneMember, Flags: grows, Run: hincrByFloat, Summary: "Adds to the decimal number in a field."},
		{Name: "hdel", Args: "key field [field ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: commands.Writes, Run: removeMembers[hash], Summary: "Deletes fields."},
		{Name: "hget", Args: "key field", Arity: 3, Keys: commands.OneKey, Members: commands.OneMember, Flags: reads, Run: lookUp[hash]((*commands.Call).Bulk), Summary: "Returns a field's value."},
		{Name: "hmget", Args: "key field [field ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: reads, Run: lookUp[hash]((*commands.Call).Bulk), Summary: "Returns the values of several fields."},
		{Name: "hexists", Args: "key field", Arity: 3, Keys: commands.OneKey, Members: commands.OneMember, Flags: reads, Run: hasMember[hash], Summary: "Tells whether a field is there."},
		{Name: "hstrlen", Args: "key field", Arity: 3, Keys: commands.OneKey, Members: commands.OneMember, Flags: reads, Run: hstrlen, Summary: "Returns the length of a field's value."},
		{Name: "hlen", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: reads, Run: length[hash], Summary: "Counts the fields."},
		{Name: "hgetall", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: reads, Run: hashListing{fields: true, values: true}.run, Summary: "Returns every field with its value."},
		{Name: "hkeys", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: reads, Run: hashListing{fields: true}.run, Summary: "Returns every field."},
		{Name: "hvals", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: reads, Run: hashListing{values: true}.run, Summary: "Returns every value."},
		{Name: "hrandfield", Args: "key [count [WITHVALUES]]", Arity: -2, Keys: commands.OneKey, Flags: reads, Run: randomMembers[hash]("withvalues", (*commands.Call).Bulk), Summary: "Returns random fields; with a negative count they may repeat."},
		{Name: "hscan", Args: scanUsage, Arity: -3, Keys: commands.OneKey, Flags: reads, Run: scanMembers[hash](asIs), Summary: "Returns some fields with their values, and a cursor."},
	}
}

func hset(c *commands.Call) error {
	added, err := setFields(c)
	c.Count(added)
	return err
}

func hmset(c *commands.Call) error {
	_, err := setFields(c)
	c.OK()
	return err
}

func setFields(c *commands.Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, c.Cmd.ErrArity()
	}
	h, err := editAs[*collection.Hash](c, c.Args[1])
	if err != nil {
		return 0, err
	}
	had := h.Len()
	for i := 2; i < len(c.Args); i += 2 {
		h.Set(c.Args[i], c.Args[i+1])
	}
	edited(c, c.Args[1], h, had, "hset")
	return h.Len() - had, nil
}

// setField gives the command's one field a new value.
func setField(c *commands.Call, h *collection.Hash, value []byte) {
	had := h.Len()
	h.Set(c.Args[2], value)
	edited(c, c.Args[1], h, had, c.Cmd.Name)
}

func hsetNX(c *commands.Call) error {
	h, _ := readAs[*collection.Hash](c, c.Args[1])
	if _, held := h.Get(c.Args[2]); held {
		c.Flag(false)
		return nil
	}
	return hset(c)
}

func hincrBy(c *commands.Call) error {
	by, err := commands.ParseInt(c.Args[3])
	if err != nil {
		return err
	}
	h, err := editAs[*collection.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	old, held := h.Get(c.Args[2])
	n, err := commands.ParseInt(old)
	if held && err != nil {
		return commands.Error("ERR hash value is not an integer")
	}
	n, err = addInts(n, by)
	if err != nil {
		return err
	}
	var digits [20]byte
	setField(c, h, strconv.AppendInt(digits[:0], n, 10))
	c.Int(n)
	return nil
}

func hincrByFloat(c *commands.Call) error {
	by, ok := parseLongDouble(c.Args[3])
	if !ok {
		return errNotFloat
	}
	if by.IsInf() {
		return commands.Error("ERR value is NaN or Infinity")
	}
	h, err := editAs[*collection.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	n := new(big.Float)
	if old, held := h.Get(c.Args[2]); held {
		n, ok = parseLongDouble(old)
		if !ok {
			return commands.Error("ERR hash value is not a float")
		}
	}
	sum, err := addLongDoubles(c, n, by)
	if err != nil {
		return err
	}
	setField(c, h, sum)
	c.Bulk(sum)
	return nil
}

func hstrlen(c *commands.Call) error {
	h, err := readAs[*collection.Hash](c, c.Args[1])
	value, _ := h.Get(c.Args[2])
	c.Count(len(value))
	return err
}

// A hashListing says which halves of a hash a command returns.
type hashListing struct{ fields, values bool }

func (l hashListing) run(c *commands.Call) error {
	h, err := readAs[*collection.Hash](c, c.Args[1])
	if l.fields && l.values {
		c.Map(h.Len())
	} else {
		c.Array(h.Len())
	}
	for field, value := range h.All() {
		if l.fields {
			c.Bulk(field)
		}
		if l.values {
			c.Bulk(value)
		}
	}
	return err
}
