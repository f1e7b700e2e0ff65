package commands

import (
	"strconv"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands/meter"
)

// These are the commands of loadCommands that end a load, or write without one.

func parseToken(c *Call) (uint64, error) {
	token, err := strconv.ParseUint(string(c.Args[2]), 10, 64)
	if err != nil {
		return 0, errorf("ERR token %.40q is not one that GETORLOCK returns; usage: %s", c.Args[2], c.Cmd.Usage())
	}
	return token, nil
}

// parseLife reads a ttl and what may follow it.
func parseLife(c *Call, o options) (ttl int64, a cachestore.Aging, err error) {
	ttl, err = o.ttl()
	for len(o) > 0 && err == nil {
		var found bool
		if found, err = o.aging(&a); !found {
			err = c.errUsage()
		}
	}
	return ttl, a, err
}

func fill(c *Call) error {
	token, err := parseToken(c)
	if err != nil {
		return err
	}
	ttl, aging, err := parseLife(c, c.Args[4:])
	if err != nil {
		return err
	}
	key := c.Args[1]
	if !c.db.Fits(sizeOf(c.Args)) {
		c.db.Unlock(key, token, false, nil) // or readers would wait out the lock
		return errOOM
	}
	c.filled(token, c.db.Fill(key, token, c.Args[3], ttl, aging), false)
	return nil
}

func fillAbsent(c *Call) error {
	token, err := parseToken(c)
	o, ttl := options(c.Args[3:]), int64(defaultAbsentTTL)
	if err == nil && len(o) > 0 {
		ttl, err = o.ttl()
	}
	switch {
	case err != nil:
		return err
	case len(o) > 0:
		return c.errUsage()
	}
	c.filled(token, c.db.FillAbsent(c.Args[1], token, ttl), true)
	return nil
}

func unlock(c *Call) error {
	token, err := parseToken(c)
	if err != nil {
		return err
	}
	o := options(c.Args[3:])
	failed := o.take("failed", 0)
	var message []byte
	if failed && len(o) > 0 {
		message = o.next()
	}
	if len(o) > 0 {
		return c.errUsage()
	}
	if failed && c.db.CanFill(c.Args[1], token) {
		c.note(meter.Note{Kind: meter.Failed}, nil)
	}
	c.Flag(c.db.Unlock(c.Args[1], token, failed, message))
	return nil
}

func extendLock(c *Call) error {
	token, err := parseToken(c)
	if err != nil {
		return err
	}
	duration, err := extendArg.parse(c.Args[3])
	if err != nil {
		return err
	}
	c.Flag(c.db.ExtendLock(c.Args[1], token, duration))
	return nil
}

func setLogical(c *Call) error {
	ttl, aging, err := parseLife(c, c.Args[3:])
	if err != nil {
		return err
	}
	c.db.SetLogical(c.Args[1], c.Args[2], ttl, aging)
	c.OK()
	return nil
}

func invalidate(c *Call) error {
	for _, key := range c.Args[1:] {
		if it, held := c.db.Get(key); held && it.Kind != object.String {
			return errWrongType
		}
	}
	c.Count(countKeys(c, c.db.Invalidate))
	return nil
}

// filled answers and counts the end of a load. A token is the time of its grant.
func (c *Call) filled(token uint64, stored, absent bool) {
	c.Flag(stored)
	filter, passed := c.Host.passed.take(token)
	if !stored {
		c.note(meter.Note{Kind: meter.Refused}, nil)
		return
	}
	c.note(meter.Note{Kind: meter.Filled, N: max(c.db.Store().Micros()-int64(token), 0)}, nil)
	if absent && passed {
		c.note(meter.Note{Kind: meter.FalsePositive}, filter)
	}
}
