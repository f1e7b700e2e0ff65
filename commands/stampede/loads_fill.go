package stampede

import (
	"errors"
	"strconv"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/tags"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

// These are the commands of loadCommands that end a load, or write without one.

func parseToken(c *commands.Call) (uint64, error) { return parseAnyToken(c, c.Args[2]) }

func parseAnyToken(c *commands.Call, arg []byte) (uint64, error) {
	token, err := strconv.ParseUint(string(arg), 10, 64)
	if err != nil {
		return 0, commands.Errorf("ERR token %.40q is not one that GETORLOCK returns; usage: %s", arg, c.Cmd.Usage())
	}
	return token, nil
}

// parseTTLAndAging reads a ttl and what may follow it.
func parseTTLAndAging(c *commands.Call, o commands.Options) (ttl int64, a loads.Aging, tagNames [][]byte, err error) {
	if o.Take("forever", 0) {
		ttl, err = loads.Forever, c.Require(rules.V2, "the ttl FOREVER")
	} else {
		ttl, err = parseTTL(&o)
	}
	for len(o) > 0 && err == nil {
		switch {
		case o.Take("stale", 1):
			err = parseStale(&a, o.Next())
		case o.Take("jitter", 1):
			err = parseJitter(&a, o.Next())
		case o.Take("tag", 1):
			tagNames, err = addTag(c, tagNames, o.Next())
		default:
			err = c.ErrUsage()
		}
	}
	return ttl, a, tagNames, err
}

// unlockIfRefused makes a fill give its token up if it ends in an error, or readers would wait
// out the lock. Under rules 1 only OOM does. For errors before the handler, see commands.UnlockAfter.
func unlockIfRefused(handler func(*commands.Call) error) func(*commands.Call) error {
	return func(c *commands.Call) error {
		refusal := handler(c)
		if refusal == nil {
			return nil
		}
		if c.DB.Rules() < rules.V2 && !errors.Is(refusal, commands.ErrOOM) {
			return withUsageOfRules(c, refusal)
		}
		if token, err := parseToken(c); err == nil {
			c.DB.Loads().Unlock(c.Args[1], token, false, nil)
		}
		return refusal
	}
}

func fill(c *commands.Call) error {
	token, err := parseToken(c)
	if err != nil {
		return err
	}
	ttl, aging, tagNames, err := parseTTLAndAging(c, c.Args[4:])
	if err != nil {
		return err
	}
	key := c.Args[1]
	if !c.DB.Fits(commands.SizeOf(c.Args) + tags.Size(tagNames)) {
		return commands.ErrOOM
	}
	filled(c, token, c.DB.Loads().Fill(key, token, c.Args[3], ttl, aging, tagNames), false)
	return nil
}

func fillAbsent(c *commands.Call) error {
	token, err := parseToken(c)
	o, ttl := commands.Options(c.Args[3:]), int64(defaultAbsentTTL)
	if err == nil && len(o) > 0 && !commands.Is(o[0], "tag") {
		ttl, err = parseTTL(&o)
	}
	var tagNames [][]byte
	for err == nil && o.Take("tag", 1) {
		tagNames, err = addTag(c, tagNames, o.Next())
	}
	switch {
	case err != nil:
		return err
	case len(o) > 0:
		return c.ErrUsage()
	}
	filled(c, token, c.DB.Loads().FillAbsent(c.Args[1], token, ttl, tagNames), true)
	return nil
}

func unlock(c *commands.Call) error {
	token, err := parseToken(c)
	if err != nil {
		return err
	}
	o := commands.Options(c.Args[3:])
	failed := o.Take("failed", 0)
	var message []byte
	if failed && len(o) > 0 {
		message = o.Next()
	}
	if len(o) > 0 {
		return c.ErrUsage()
	}
	if failed && c.DB.Loads().CanFill(c.Args[1], token) {
		c.Note(meter.Note{Kind: meter.Failed}, nil)
	}
	c.Flag(c.DB.Loads().Unlock(c.Args[1], token, failed, message))
	return nil
}

func extendLock(c *commands.Call) error {
	token, err := parseToken(c)
	if err != nil {
		return err
	}
	duration, err := extendArg.parse(c.Args[3])
	if err != nil {
		return err
	}
	c.Flag(c.DB.Loads().ExtendLock(c.Args[1], token, duration))
	return nil
}

func setLogical(c *commands.Call) error {
	ttl, aging, tagNames, err := parseTTLAndAging(c, c.Args[3:])
	if err != nil {
		return withUsageOfRules(c, err)
	}
	c.DB.Loads().SetLogical(c.Args[1], c.Args[2], ttl, aging, tagNames)
	c.OK()
	return nil
}

func invalidate(c *commands.Call) error {
	for _, key := range c.Args[1:] {
		if it, held := c.DB.Get(key); held && it.Kind != object.String {
			return commands.ErrWrongType
		}
	}
	c.Count(commands.CountKeys(c, c.DB.Loads().Invalidate))
	return nil
}

// filled answers and counts the end of a load. A token is also the time of its grant, in
// microseconds, which gives the load's duration.
func filled(c *commands.Call, token uint64, stored, absent bool) {
	c.Flag(stored)
	filter, passed := c.Host.Screenings.Take(token)
	if !stored {
		c.Note(meter.Note{Kind: meter.Refused}, nil)
		return
	}
	c.Note(meter.Note{Kind: meter.Filled, N: max(c.DB.Store().Micros()-int64(token), 0)}, nil)
	if absent && passed {
		c.Note(meter.Note{Kind: meter.FalsePositive}, filter)
	}
}
