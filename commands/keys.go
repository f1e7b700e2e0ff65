package commands

import (
	"bytes"
	"math"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

const errSameObject = Error("ERR source and destination objects are the same")

func keyCommands() []Command {
	secondKey := Keys{First: 2, Last: 2, Step: 1}
	return []Command{
		{Name: "del", Args: "key [key ...]", Arity: -2, Keys: allKeys, Flags: Writes, Run: del, Summary: "Deletes keys, and refuses the fills of their loads in flight."},
		{Name: "unlink", Args: "key [key ...]", Arity: -2, Keys: allKeys, Flags: Writes, Run: del, Summary: "The same as DEL."},
		{Name: "exists", Args: "key [key ...]", Arity: -2, Keys: allKeys, Flags: Reads, Run: exists, Summary: "Counts the keys that hold a value."},
		{Name: "touch", Args: "key [key ...]", Arity: -2, Keys: allKeys, Flags: Reads, Run: touch, Summary: "Counts a read of each key, and returns how many hold a value."},
		{Name: "type", Args: "key", Arity: 2, Keys: oneKey, Flags: Reads, Run: typeOf, Summary: "Returns the type of a key's value."},
		{Name: "rename", Args: "key newkey", Arity: 3, Keys: twoKeys, Flags: Writes, Run: rename, Summary: "Gives a value another key."},
		{Name: "renamenx", Args: "key newkey", Arity: 3, Keys: twoKeys, Flags: Writes, Run: renameNX, Summary: "Gives a value another key, if that is missing."},
		{Name: "copy", Args: "source destination [DB index] [REPLACE]", Arity: -3, Keys: twoKeys, Flags: Writes | Grows, Run: copyKey, Summary: "Copies a value to another key."},
		{Name: "move", Args: "key index", Arity: 3, Keys: oneKey, Flags: Writes, Run: move, Summary: "Moves a key to another database."},
		{Name: "randomkey", Arity: 1, Flags: Reads, Run: randomKey, Summary: "Returns some key."},
		{Name: "keys", Args: "pattern", Arity: 2, Flags: Reads, Run: keys, Summary: "Returns every key that matches; writes wait meanwhile."},
		{Name: "scan", Args: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Arity: -2, Flags: Reads, Run: scan, Summary: "Returns some keys, and a cursor that is good on every node."},
		{Name: "object|encoding", Args: "key", Arity: 3, Keys: secondKey, Flags: Reads, Run: inspect(encoding), Summary: "Names the form in which Redis would hold a value."},
		{Name: "object|freq", Args: "key", Arity: 3, Keys: secondKey, Flags: Reads | NoScript, Run: inspect(frequency), Summary: "Returns this node's count of recent reads, up to 31."},
		{Name: "object|refcount", Args: "key", Arity: 3, Keys: secondKey, Flags: Reads, Run: inspect(refCount), Summary: "Returns 1, since values are never shared."},
		{Name: "object|idletime", Args: "key", Arity: 3, Keys: secondKey, Flags: Reads, Run: inspect(idleTime), Summary: "Fails, as in Redis under an LFU policy."},
		{Name: "memory|usage", Args: "key [SAMPLES count]", Arity: -3, Keys: secondKey, Flags: Reads, Run: memoryUsage, Summary: "Returns the bytes that a key counts for."},
	}
}

func del(c *Call) error {
	c.Count(countKeys(c, func(key []byte) bool { return c.db.Delete(key, "del") }))
	return nil
}

func exists(c *Call) error {
	c.Count(countKeys(c, func(key []byte) bool { _, held := c.db.Get(key); return held }))
	return nil
}

func touch(c *Call) error {
	c.Count(countKeys(c, func(key []byte) bool { _, held := c.db.Read(key); return held }))
	return nil
}

func typeName(kind object.Kind) string {
	return [...]string{"none", "string", "hash", "set", "zset", "list", "MBbloom--"}[kind]
}

func typeOf(c *Call) error {
	it, _ := c.db.Get(c.Args[1])
	c.Simple(typeName(it.Kind))
	return nil
}

func rename(c *Call) error {
	_, err := renameKey(c, true)
	c.OK()
	return err
}

func renameNX(c *Call) error {
	renamed, err := renameKey(c, false)
	c.Flag(renamed)
	return err
}

func renameKey(c *Call, replace bool) (bool, error) {
	from, to := c.Args[1], c.Args[2]
	_, taken := c.db.Get(to)
	it, held := c.db.Edit(from)
	if !held {
		c.db.Void(from)
		return false, errNoKey
	}
	if bytes.Equal(from, to) || taken && !replace {
		return false, nil
	}
	it.Value = bytes.Clone(it.Value)
	c.allocated(2 * len(it.Value))
	c.db.Delete(from, "rename_from")
	c.db.PutAsIs(to, &it, "rename_to")
	return true, nil
}

func parseDB(arg []byte) (int, error) {
	n, err := ParseInt(arg)
	switch {
	case err != nil:
		return 0, err
	case n < math.MinInt32 || n > math.MaxInt32:
		return 0, Error("ERR value is out of range, value must between -2147483648 and 2147483647")
	case n < 0 || n >= cachestore.Databases:
		return 0, errDBRange
	}
	return int(n), nil
}

const errDBRange = Error("ERR DB index is out of range")

func copyKey(c *Call) (err error) {
	db, replace := c.db.Index(), false
	for o := options(c.Args[3:]); len(o) > 0; {
		switch {
		case o.take("replace", 0):
			replace = true
		case o.take("db", 1):
			if db, err = parseDB(o.next()); err != nil {
				return err
			}
		default:
			return ErrSyntax
		}
	}
	from, to, target := c.Args[1], c.Args[2], c.db.In(db)
	if db == c.db.Index() && bytes.Equal(from, to) {
		return errSameObject
	}
	_, taken := target.Get(to)
	entry, held := c.db.Entry(from)
	if !held || taken && !replace {
		c.Flag(false)
		return nil
	}
	if !c.db.Fits(int(entry.Size())) {
		return errOOM
	}
	it := entry.Item()
	// A collection shares its memory at first, but either may then be changed throughout.
	if v, ok := it.Object.(container); ok {
		c.worked(rules.VisitSteps * v.Len())
	}
	if c.allocated(int(entry.Size())); it.Object != nil {
		it.Object = it.Object.Clone()
	}
	target.PutAsIs(to, &it, "copy_to")
	c.Flag(true)
	return nil
}

func move(c *Call) error {
	db, err := parseDB(c.Args[2])
	if err != nil {
		return err
	}
	if db == c.db.Index() {
		return errSameObject
	}
	key, target := c.Args[1], c.db.In(db)
	_, taken := target.Get(key)
	it, held := c.db.Edit(key)
	if !held || !taken {
		c.db.Delete(key, "move_from")
	}
	if held && !taken {
		target.PutAsIs(key, &it, "move_to")
		c.allocated(len(it.Value))
	}
	c.Flag(held && !taken)
	return nil
}

func randomKey(c *Call) error {
	for key := range c.db.Shuffled() {
		c.Bulk(key)
		return nil
	}
	c.Null()
	return nil
}
