package commands

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/meter"
)

const (
	maxCallID        = 128
	defaultAbsentTTL = minute
	agingUsage       = "[STALE duration|FOREVER] [JITTER duration|N%]"
)

func loadCommands() []Command {
	return []Command{
		{
			Name: "getorlock", Args: "key [LOCK duration] [WAIT duration] [ID call] [FILTER filter item] [FRESH]",
			Arity: -2, Keys: oneKey, OptionKey: askedFilter, Flags: MayWrite | Herds | Tracked | Fallback, Run: getOrLock,
			Summary: "Returns a key's value, or lets one caller load it. The reply is a status, a value and a token.",
		},
		{
			Name: "peek", Args: "key", Arity: 2, Keys: oneKey, Flags: Reads, Run: peek,
			Summary: "Returns a key's status, its value and its milliseconds of freshness, without locking.",
		},
		{
			Name: "fill", Args: "key token value ttl " + agingUsage, Arity: -5, Keys: oneKey, Flags: Writes, Run: fill,
			Summary: "Stores a loaded value and answers the waiters. Returns 1, or 0 if the token is no longer good.",
		},
		{
			Name: "fillabsent", Args: "key token [ttl]", Arity: -3, Keys: oneKey, Flags: Writes, Run: fillAbsent,
			Summary: "Records that the origin has no such row, for 60 s by default. Returns 1, or 0 if the token is no longer good.",
		},
		{
			Name: "unlock", Args: "key token [FAILED [message]]", Arity: -3, Keys: oneKey, Flags: Writes, Run: unlock,
			Summary: "Gives a load up; FAILED makes the key back off. Returns 1, or 0 if the token did not hold the lock.",
		},
		{
			Name: "extendlock", Args: "key token duration", Arity: 4, Keys: oneKey, Flags: Writes, Run: extendLock,
			Summary: "Makes a lock end this long from now. Returns 1, or 0 if it was lost.",
		},
		{
			Name: "setlogical", Args: "key value ttl " + agingUsage, Arity: -4, Keys: oneKey, Flags: Writes | Grows, Run: setLogical,
			Summary: "Stores a value that turns stale after its ttl, and is served while one caller reloads it.",
		},
		{
			Name: "invalidate", Args: "key [key ...]", Arity: -2, Keys: allKeys, Flags: Writes, Run: invalidate,
			Summary: "Turns values stale now, and refuses the fills of loads in flight. Returns how many keys held a value.",
		},
	}
}

func parseAsk(c *Call, ask *cachestore.Ask) (wait int64, err error) {
	ask.Lock = cachestore.DefaultLock
	for o := options(c.Args[2:]); len(o) > 0 && err == nil; {
		switch {
		case o.take("lock", 1):
			ask.Lock, err = lockArg.parse(o.next())
		case o.take("wait", 1):
			wait, err = waitArg.parse(o.next())
		case o.take("id", 1):
			if ask.Call = o.next(); len(ask.Call) > maxCallID {
				err = errorf("ERR ID of %d bytes is over the limit of %d", len(ask.Call), maxCallID)
			}
		case o.take("filter", 2):
			ask.Filter, ask.Item = o.next(), o.next()
		case o.take("fresh", 0):
			ask.Fresh = true
		default:
			err = c.errUsage()
		}
	}
	return wait, err
}

func getOrLock(c *Call) error {
	var ask cachestore.Ask
	wait, err := parseAsk(c, &ask)
	if err != nil {
		return err
	}
	key := c.Args[1]
	if c.View.CutOff() {
		return serveCut(c, key, ask.Fresh)
	}
	var d cachestore.Decision
	err = c.db.Acquire(key, &ask, &d)
	if d.Grantable {
		return c.Stop(NeedsLog)
	}
	if err != nil || d.Status != cachestore.Hit || !c.passHitReply() {
		c.countDecision(meter.Decided, key, &d, err)
	}
	if err != nil {
		return err
	}
	if d.Granted && d.Passed != nil {
		c.Host.passed.remember(d.Token, d.Passed)
	}
	c.decision(&d, c.mayLend(key, d.Value))
	switch {
	case c.Client == nil:
	case d.Token != 0:
		c.Client.granted(&c.db, key, d.Token)
	case d.Status == cachestore.Retry && d.Holder != 0 && wait > 0 && !c.atomic && !c.Client.owesFill(&c.db):
		c.Next = Waits
		c.wait = Wait{Keys: c.Args[1:2], Timeout: time.Duration(wait) * time.Millisecond, LockEnds: d.LockEnds, hash: c.db.Hash(key), holder: d.Holder, fresh: ask.Fresh}
	}
	return nil
}

// serveCut answers without quorum. Only a value whose readers have said that they
// can take an old one is served, since it may have been deleted elsewhere.
func serveCut(c *Call, key []byte, fresh bool) error {
	it, _ := c.db.Get(key)
	if fresh || it.Window == 0 || !c.View.ServesStale {
		return c.Stop(NeedsQuorum)
	}
	d := cachestore.Decision{Status: cachestore.Stale, Value: it.Value}
	c.countDecision(meter.Decided, key, &d, nil)
	c.decision(&d, c.mayLend(key, d.Value))
	return nil
}

func (c *Call) decision(d *cachestore.Decision, lend bool) {
	c.status(d.Status, d.Value, lend)
	if d.Token == 0 {
		c.Null()
	} else {
		c.BulkInt(int64(d.Token))
	}
}

// status starts the reply of GETORLOCK or PEEK.
func (c *Call) status(status cachestore.Status, value []byte, lend bool) {
	if status == cachestore.Hit {
		c.Raw("*3\r\n$3\r\nHIT\r\n")
	} else {
		c.Array(3)
		c.Text(status.String())
	}
	if status <= cachestore.Refresh {
		c.BulkOrLend(value, lend)
	} else {
		c.Null()
	}
}

func peek(c *Call) error {
	sight, err := c.db.Peek(c.Args[1])
	if err != nil {
		return err
	}
	c.status(sight.Status, sight.Value, c.mayLend(c.Args[1], sight.Value))
	switch left := sight.FreshUntil - c.db.Now; {
	case sight.FreshUntil == 0:
		c.Null()
	case sight.Status == cachestore.Stale:
		c.BulkInt(min(left, -1))
	default:
		c.BulkInt(left)
	}
	return nil
}

// askedFilter finds the key of GETORLOCK's FILTER.
func askedFilter(cmd *Command, args [][]byte) ([]byte, bool) {
	var ask cachestore.Ask
	_, _ = parseAsk(&Call{Cmd: cmd, Args: args}, &ask) // GETKEYS does not judge the other options
	return ask.Filter, ask.Filter != nil
}
