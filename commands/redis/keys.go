package redis

import (
	"bytes"
	"math"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/kinds"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

const errSameObject = commands.Error("ERR source and destination objects are the same")

func keyCommands() []commands.Command {
	secondKey := commands.Keys{First: 2, Last: 2, Step: 1}
	return []commands.Command{
		{Name: "del", Args: "key [key ...]", Arity: -2, Keys: commands.AllKeys, Flags: commands.Writes, Run: del, Summary: "Deletes keys, and refuses the fills of their loads in flight."},
		{Name: "unlink", Args: "key [key ...]", Arity: -2, Keys: commands.AllKeys, Flags: commands.Writes, Run: del, Summary: "The same as DEL."},
		{Name: "exists", Args: "key [key ...]", Arity: -2, Keys: commands.AllKeys, Flags: commands.Reads, Run: exists, Summary: "Counts the keys that hold a value."},
		{Name: "touch", Args: "key [key ...]", Arity: -2, Keys: commands.AllKeys, Flags: commands.Reads, Run: touch, Summary: "Counts a read of each key, and returns how many hold a value."},
		{Name: "type", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: typeOf, Summary: "Returns the type of a key's value."},
		{Name: "rename", Args: "key newkey", Arity: 3, Keys: commands.TwoKeys, Flags: commands.Writes, Run: rename, Summary: "Gives a value another key."},
		{Name: "renamenx", Args: "key newkey", Arity: 3, Keys: commands.TwoKeys, Flags: commands.Writes, Run: renameNX, Summary: "Gives a value another key, if that is missing."},
		{Name: "copy", Args: "source destination [DB index] [REPLACE]", Arity: -3, Keys: commands.TwoKeys, Flags: commands.Writes | commands.Grows, Run: copyKey, Summary: "Copies a value to another key."},
		{Name: "move", Args: "key index", Arity: 3, Keys: commands.OneKey, Flags: commands.Writes, Run: move, Summary: "Moves a key to another database."},
		{Name: "randomkey", Arity: 1, Flags: commands.Reads, Run: randomKey, Summary: "Returns some key."},
		{Name: "keys", Args: "pattern", Arity: 2, Flags: commands.Reads, Run: keys, Summary: "Returns every key that matches."},
		{Name: "scan", Args: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Arity: -2, Flags: commands.Reads, Run: scan, Summary: "Returns some keys, and a cursor that is good on every node."},
		{Name: "object|encoding", Args: "key", Arity: 3, Keys: secondKey, Flags: commands.Reads, Run: inspect(encoding), Summary: "Names the form in which Redis would hold a value."},
		{Name: "object|freq", Args: "key", Arity: 3, Keys: secondKey, Flags: commands.Reads | commands.NoScript, Run: inspect(frequency), Summary: "Returns this node's count of recent reads, up to 31."},
		{Name: "object|refcount", Args: "key", Arity: 3, Keys: secondKey, Flags: commands.Reads, Run: inspect(refCount), Summary: "Returns 1, since values are never shared."},
		{Name: "object|idletime", Args: "key", Arity: 3, Keys: secondKey, Flags: commands.Reads, Run: inspect(idleTime), Summary: "Fails, as in Redis under an LFU policy."},
		{Name: "memory|usage", Args: "key [SAMPLES count]", Arity: -3, Keys: secondKey, Flags: commands.Reads, Run: memoryUsage, Summary: "Returns the bytes that a key counts for."},
	}
}

func del(c *commands.Call) error {
	c.Count(commands.CountKeys(c, func(key []byte) bool { return c.DB.Delete(key, cachestore.DelEvent) }))
	return nil
}

func exists(c *commands.Call) error {
	c.Count(commands.CountKeys(c, func(key []byte) bool { _, held := c.DB.Get(key); return held }))
	return nil
}

func touch(c *commands.Call) error {
	c.Count(commands.CountKeys(c, func(key []byte) bool { _, held := c.DB.Read(key); return held }))
	return nil
}

func typeOf(c *commands.Call) error {
	it, _ := c.DB.Get(c.Args[1])
	c.Simple(kinds.Table[it.Kind].Name)
	return nil
}

func rename(c *commands.Call) error {
	_, err := renameKey(c, true)
	c.OK()
	return err
}

func renameNX(c *commands.Call) error {
	renamed, err := renameKey(c, false)
	c.Flag(renamed)
	return err
}

func renameKey(c *commands.Call, replace bool) (bool, error) {
	from, to := c.Args[1], c.Args[2]
	_, taken := c.DB.Get(to)
	it, held := c.DB.Edit(from)
	if !held {
		return false, errNoKey
	}
	if bytes.Equal(from, to) || taken && !replace {
		return false, nil
	}
	it.Value = bytes.Clone(it.Value)
	c.Allocated(2 * len(it.Value))
	tags := c.DB.Tags().On(&it)
	c.DB.Delete(from, "rename_from")
	c.DB.PutAsIs(to, &it, tags, cachestore.RenameToEvent)
	return true, nil
}

func parseDB(arg []byte) (int, error) {
	n, err := commands.ParseInt(arg)
	switch {
	case err != nil:
		return 0, err
	case n < math.MinInt32 || n > math.MaxInt32:
		return 0, commands.Error("ERR value is out of range, value must between -2147483648 and 2147483647")
	case n < 0 || n >= cachestore.Databases:
		return 0, errDBRange
	}
	return int(n), nil
}

const errDBRange = commands.Error("ERR DB index is out of range")

func copyKey(c *commands.Call) (err error) {
	db, replace := c.DB.Index(), false
	for o := commands.Options(c.Args[3:]); len(o) > 0; {
		switch {
		case o.Take("replace", 0):
			replace = true
		case o.Take("db", 1):
			db, err = parseDB(o.Next())
			if err != nil {
				return err
			}
		default:
			return commands.ErrSyntax
		}
	}
	from, to, target := c.Args[1], c.Args[2], c.DB.In(db)
	if db == c.DB.Index() && bytes.Equal(from, to) {
		return errSameObject
	}
	_, taken := target.Get(to)
	entry, held := c.DB.Entry(from)
	if !held || taken && !replace {
		c.Flag(false)
		return nil
	}
	if err := c.NeedRoom(int(entry.Size())); err != nil {
		return err
	}
	it, _ := c.DB.Get(from)
	// A collection shares its memory at first, but either may then be changed throughout.
	if v, ok := it.Object.(container); ok {
		c.Worked(rules.VisitSteps * v.Len())
	}
	c.Allocated(int(entry.Size()))
	if it.Object != nil {
		it.Object = it.Object.Clone()
	}
	target.PutAsIs(to, &it, c.DB.Tags().On(&it), cachestore.CopyToEvent)
	c.Flag(true)
	return nil
}

func move(c *commands.Call) error {
	db, err := parseDB(c.Args[2])
	if err != nil {
		return err
	}
	if db == c.DB.Index() {
		return errSameObject
	}
	key, target := c.Args[1], c.DB.In(db)
	_, taken := target.Get(key)
	it, held := c.DB.Edit(key)
	if !held {
		c.DB.Filters().DropBuild(key) // as a DEL of the missing key would
	} else if !taken {
		tags := c.DB.Tags().On(&it)
		c.DB.Delete(key, "move_from")
		target.PutAsIs(key, &it, tags, cachestore.MoveToEvent)
		c.Allocated(len(it.Value))
	}
	c.Flag(held && !taken)
	return nil
}

func randomKey(c *commands.Call) error {
	for key := range c.DB.Shuffled() {
		c.Bulk(key)
		return nil
	}
	c.Null()
	return nil
}
