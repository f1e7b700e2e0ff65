package redis

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

// MaxString bounds a string that is grown in place.
const MaxString = 512 << 20

const expiryUsage = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"

func stringCommands() []commands.Command {
	const grows = commands.Writes | commands.Grows
	return []commands.Command{
		{Name: "get", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads | commands.Herds | commands.Holds, Run: get, Summary: "Returns a string."},
		{Name: "mget", Args: "key [key ...]", Arity: -2, Keys: commands.AllKeys, Flags: commands.Reads | commands.Herds | commands.Holds, Run: mget, Summary: "Returns several strings."},
		{Name: "getdel", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Writes, Run: getDel, Summary: "Returns a string and deletes it."},
		{Name: "delifeq", Args: "key value", Arity: 3, Keys: commands.OneKey, Flags: commands.Writes, Run: delIfEq, Summary: "Deletes a string if it has this value. Returns 1, or 0 if it changed nothing."},
		{Name: "getex", Args: "key [" + expiryUsage + "|PERSIST]", Arity: -2, Keys: commands.OneKey, Flags: commands.Writes | commands.Holds, Run: getEx, Summary: "Returns a string and changes its expiry."},
		{Name: "getset", Args: "key value", Arity: 3, Keys: commands.OneKey, Flags: grows, Run: getSet, Summary: "Stores a string and returns the old one."},
		{Name: "set", Args: "key value [NX|XX] [GET] [" + expiryUsage + "|KEEPTTL]", Arity: -3, Keys: commands.OneKey, Flags: grows, Run: set, Summary: "Stores a string."},
		{Name: "setnx", Args: "key value", Arity: 3, Keys: commands.OneKey, Flags: grows, Run: setNX, Summary: "Stores a string if the key is missing."},
		{Name: "setex", Args: "key seconds value", Arity: 4, Keys: commands.OneKey, Flags: grows, Run: setEx(inSeconds), Summary: "Stores a string with a ttl in seconds."},
		{Name: "psetex", Args: "key milliseconds value", Arity: 4, Keys: commands.OneKey, Flags: grows, Run: setEx(inMillis), Summary: "Stores a string with a ttl in milliseconds."},
		{Name: "mset", Args: "key value [key value ...]", Arity: -3, Keys: commands.KeyPairs, Flags: grows, Run: mset, Summary: "Stores several strings in one step."},
		{Name: "msetnx", Args: "key value [key value ...]", Arity: -3, Keys: commands.KeyPairs, Flags: grows, Run: msetNX, Summary: "Stores several strings if all the keys are missing."},
		{Name: "strlen", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: strlen, Summary: "Returns a string's length."},
		{Name: "append", Args: "key value", Arity: 3, Keys: commands.OneKey, Flags: grows, Run: appendTo, Summary: "Adds to the end of a string."},
		{Name: "getrange", Args: "key start end", Arity: 4, Keys: commands.OneKey, Flags: commands.Reads, Run: getRange, Summary: "Returns part of a string."},
		{Name: "substr", Args: "key start end", Arity: 4, Keys: commands.OneKey, Flags: commands.Reads, Run: getRange, Summary: "The old name of GETRANGE."},
		{Name: "setrange", Args: "key offset value", Arity: 4, Keys: commands.OneKey, Flags: grows, Run: setRange, Summary: "Overwrites part of a string."},
		{Name: "incr", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: grows, Run: incr(1), Summary: "Adds 1 to an integer."},
		{Name: "decr", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: grows, Run: incr(-1), Summary: "Takes 1 from an integer."},
		{Name: "incrby", Args: "key increment", Arity: 3, Keys: commands.OneKey, Flags: grows, Run: incr(1), Summary: "Adds to an integer."},
		{Name: "decrby", Args: "key decrement", Arity: 3, Keys: commands.OneKey, Flags: grows, Run: incr(-1), Summary: "Takes from an integer."},
		{Name: "incrbyfloat", Args: "key increment", Arity: 3, Keys: commands.OneKey, Flags: grows, Run: incrByFloat, Summary: "Adds to a decimal number."},
		{Name: "lcs", Args: "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]", Arity: -3, Keys: commands.TwoKeys, Flags: commands.Reads, Run: lcs, Summary: "Finds the longest subsequence that two strings share."},
	}
}

func get(c *commands.Call) error {
	var it cachestore.Item
	if c.DB.ReadInto(c.Args[1], &it) && it.Kind != object.String {
		return commands.ErrWrongType
	}
	return guardedValue(c, c.Args[1], &it)
}

func mget(c *commands.Call) error {
	c.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		it, _ := c.DB.Read(key)
		if err := guardedValue(c, key, &it); err != nil {
			return err
		}
	}
	return nil
}

// guardedValue writes what a plain read gets, with a guard's AUTO and ABSENTAS.
func guardedValue(c *commands.Call, key []byte, it *cachestore.Item) error {
	if it.Kind == object.None {
		if g := c.DB.Guards().Of(key); g != nil && g.HasAbsentAs {
			if g.Filter != nil && c.MayConfirm() {
				return c.Stop(commands.NeedsConfirm)
			}
			if err := c.CheckWork(); err != nil { // one MGET can bring a million items to a MATCH
				return err
			}
			s, _ := c.DB.Loads().Screen(key, &cachestore.Ask{}) // it fails only on a FILTER of the caller's
			if cause := s.Cause; cause != cachestore.NoCause && (cause != cachestore.Filtered || c.View.Current()) {
				c.CountDecision(meter.Guarded, key, &cachestore.Decision{Status: cachestore.Absent, Cause: cause}, nil)
				c.Text(g.AbsentAs)
				return nil
			}
		}
		c.Missing(key)
	}
	if c.DB.KeptValues().Overdue(it) {
		return overdueValue(c, key, it)
	}
	if found := it.Kind != object.None; !found || !c.PassHit() {
		c.CountRead(key, found, meter.Miss)
	}
	c.Value(key, it)
	return nil
}

func getDel(c *commands.Call) error {
	it, err := c.Lookup(c.Args[1], object.String)
	if err != nil {
		return err
	}
	c.Value(c.Args[1], &it)
	c.DB.Delete(c.Args[1], cachestore.DelEvent)
	return nil
}

// delIfEq voids no token unless it deletes. So when many callers have read one bad value, the
// later ones do not void the load that replaces it.
func delIfEq(c *commands.Call) error {
	if err := c.Require(rules.V2, "DELIFEQ"); err != nil {
		return err
	}
	it, err := c.Lookup(c.Args[1], object.String)
	if err != nil {
		return err
	}
	if it.Kind == object.None || !bytes.Equal(it.Value, c.Args[2]) {
		c.Count(0)
		return nil
	}
	c.DB.Delete(c.Args[1], cachestore.DelEvent)
	c.Count(1)
	return nil
}

func strlen(c *commands.Call) error {
	it, err := c.Lookup(c.Args[1], object.String)
	c.Count(len(it.Value))
	return err
}

func appendTo(c *commands.Call) error {
	it, err := c.Lookup(c.Args[1], object.String)
	if err != nil {
		return err
	}
	return overwrite(c, &it, int64(len(it.Value)), c.Args[2], "append")
}

func setRange(c *commands.Call) error {
	offset, err := commands.ParseInt(c.Args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return commands.Error("ERR offset is out of range")
	}
	c.DB.WillWrite(c.Args[1])
	it, err := c.Lookup(c.Args[1], object.String)
	if err != nil {
		return err
	}
	if len(c.Args[3]) == 0 {
		c.Count(len(it.Value))
		return nil
	}
	return overwrite(c, &it, offset, c.Args[3], "setrange")
}

func overwrite(c *commands.Call, it *cachestore.Item, offset int64, part []byte, event string) error {
	value, err := extend(c, c.Args[1], it, min(offset, MaxString+1)+int64(len(part)), event)
	if err != nil {
		return err
	}
	c.DB.WillChange(c.Args[1], int(offset), int(offset)+len(part))
	copy(value[offset:], part)
	c.DB.Store().Checksum.Add(value[offset:][:len(part)])
	c.Count(len(value))
	return nil
}

// extend returns the string it, held under key or missing, padded to at least size
// bytes and ready to be changed in place.
func extend(c *commands.Call, key []byte, it *cachestore.Item, size int64, event string) ([]byte, error) {
	if size > MaxString {
		return nil, commands.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	if growth := int(size) - len(it.Value); growth > 0 {
		if err := c.NeedRoom(growth); err != nil {
			return nil, err
		}
		c.Allocated(growth)
	}
	return c.DB.Extend(key, int(size), event), nil
}

func getRange(c *commands.Call) error {
	start, err := commands.ParseInt(c.Args[2])
	if err != nil {
		return err
	}
	end, err := commands.ParseInt(c.Args[3])
	if err != nil {
		return err
	}
	it, err := c.Lookup(c.Args[1], object.String)
	start, end = stringRange(start, end, int64(len(it.Value)))
	c.Bulk(it.Value[start:end])
	return err
}

// stringRange turns inclusive offsets, negative from the end, into slice bounds.
func stringRange(start, end, size int64) (from, to int64) {
	if start < 0 && end < 0 && start > end {
		return 0, 0
	}
	if start < 0 {
		start = max(size+start, 0)
	}
	if end < 0 {
		end = max(size+end, 0)
	}
	end = min(end, size-1)
	if start > end {
		return 0, 0
	}
	return start, end + 1
}
