package redis

import (
	"math"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

func expiryCommands() []commands.Command {
	const conditions = " [NX|XX|GT|LT]"
	return []commands.Command{
		{Name: "expire", Args: "key seconds" + conditions, Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: expire(inSeconds), Summary: "Drops a key after this many seconds."},
		{Name: "pexpire", Args: "key milliseconds" + conditions, Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: expire(inMillis), Summary: "Drops a key after this many milliseconds."},
		{Name: "expireat", Args: "key unix-seconds" + conditions, Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: expire(atSeconds), Summary: "Drops a key at a time in seconds."},
		{Name: "pexpireat", Args: "key unix-milliseconds" + conditions, Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: expire(atMillis), Summary: "Drops a key at a time in milliseconds."},
		{Name: "persist", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Writes, Run: persist, Summary: "Keeps a key from being dropped."},
		{Name: "ttl", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: timeLeft(inSeconds), Summary: "Returns the seconds until a key is dropped."},
		{Name: "pttl", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: timeLeft(inMillis), Summary: "Returns the milliseconds until a key is dropped."},
		{Name: "expiretime", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: timeLeft(atSeconds), Summary: "Returns when a key is dropped, in seconds."},
		{Name: "pexpiretime", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: timeLeft(atMillis), Summary: "Returns when a key is dropped, in milliseconds."},
	}
}

// A timeForm is one of the four ways in which Redis writes an expiry.
type timeForm struct {
	unit     int64
	absolute bool
}

var (
	inSeconds = timeForm{1000, false}
	inMillis  = timeForm{1, false}
	atSeconds = timeForm{1000, true}
	atMillis  = timeForm{1, true}
)

func parseTimeForm(o *commands.Options) (timeForm, bool) {
	switch {
	case o.Take("ex", 1):
		return inSeconds, true
	case o.Take("px", 1):
		return inMillis, true
	case o.Take("exat", 1):
		return atSeconds, true
	case o.Take("pxat", 1):
		return atMillis, true
	}
	return timeForm{}, false
}

// base is the log's time from which the form counts.
func (f timeForm) base(c *commands.Call) int64 {
	if f.absolute {
		return c.DB.Store().Offset()
	}
	return c.DB.Now
}

func (f timeForm) deadline(c *commands.Call, n int64) (int64, error) {
	if n > math.MaxInt64/f.unit || n < math.MinInt64/f.unit || !f.absolute && n*f.unit > math.MaxInt64-f.base(c) {
		return 0, errExpireTime(c)
	}
	return shift(n*f.unit, f.base(c)), nil
}

// shift adds to a time, and keeps the sum from overflowing and from being 0, which means
// no deadline. A time before 1 becomes 1, which is also in the past.
func shift(millis, by int64) int64 {
	switch {
	case by > 0 && millis > math.MaxInt64-by:
		return math.MaxInt64
	case millis <= -by:
		return 1
	}
	return millis + by
}

func errExpireTime(c *commands.Call) error {
	return commands.Errorf("ERR invalid expire time in '%s' command", c.Cmd.Name)
}

type expireConditions struct{ nx, xx, gt, lt bool }

func parseExpireConditions(o commands.Options) (when expireConditions, err error) {
	for len(o) > 0 {
		switch {
		case o.Take("nx", 0):
			when.nx = true
		case o.Take("xx", 0):
			when.xx = true
		case o.Take("gt", 0):
			when.gt = true
		case o.Take("lt", 0):
			when.lt = true
		default:
			return when, commands.Errorf("ERR Unsupported option %.128s", o[0])
		}
	}
	switch {
	case when.nx && (when.xx || when.gt || when.lt):
		err = commands.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case when.gt && when.lt:
		err = commands.Error("ERR GT and LT options at the same time are not compatible")
	}
	return when, err
}

func (when expireConditions) forbid(old, deadline int64) bool {
	if old == 0 {
		return when.xx || when.gt
	}
	return when.nx || when.gt && deadline <= old || when.lt && deadline >= old
}

func expire(form timeForm) func(*commands.Call) error {
	return func(c *commands.Call) error {
		when, err := parseExpireConditions(c.Args[3:])
		if err != nil {
			return err
		}
		deadline, err := commands.ParseInt(c.Args[2])
		if err == nil {
			deadline, err = form.deadline(c, deadline)
		}
		if err != nil {
			return err
		}
		key := c.Args[1]
		it, held := c.DB.GetForWrite(key)
		applies := held && !when.forbid(it.Deadline, deadline)
		if applies {
			expireAt(c, key, deadline)
		}
		c.Flag(applies)
		return nil
	}
}

func expireAt(c *commands.Call, key []byte, deadline int64) {
	if deadline <= c.DB.Now {
		c.DB.Delete(key, cachestore.DelEvent)
	} else {
		c.DB.SetDeadline(key, deadline, cachestore.ExpireEvent)
	}
}

func persist(c *commands.Call) error {
	it, _ := c.DB.Get(c.Args[1])
	if it.Deadline != 0 {
		c.DB.SetDeadline(c.Args[1], 0, cachestore.PersistEvent)
	}
	c.Flag(it.Deadline != 0)
	return nil
}

func timeLeft(form timeForm) func(*commands.Call) error {
	return func(c *commands.Call) error {
		switch it, held := c.DB.Get(c.Args[1]); {
		case !held:
			c.Int(-2)
		case it.Deadline == 0:
			c.Int(-1)
		default:
			c.Int(int64((uint64(shift(it.Deadline, -form.base(c))) + uint64(form.unit/2)) / uint64(form.unit)))
		}
		return nil
	}
}
