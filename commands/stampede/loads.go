package stampede

import (
	"bytes"
	"strings"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/commands/resp"
)

const (
	maxCallID        = 128
	defaultAbsentTTL = minute
	agingUsage       = "[STALE duration|FOREVER] [JITTER duration|N%]"
	nestingUsage     = "[INSIDE parentkey parenttoken] [WITHTAGS]"
)

func loadCommands() []commands.Command {
	return []commands.Command{
		{
			Name: "getorlock", Args: "key [LOCK duration] [WAIT duration] [ID call] [FILTER filter item] [FRESH] " + nestingUsage,
			Arity: -2, Keys: commands.OneKey, OptionKey: askedFilter, Flags: commands.MayWrite | commands.Herds | commands.Tracked | commands.Fallback, Run: getOrLock,
			Summary: "Returns a key's value, or lets one caller load it. The reply is a status, a value and a token.",
		},
		{
			Name: "peek", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: peek,
			Summary: "Returns a key's status, its value and its milliseconds of freshness, without locking.",
		},
		{
			Name: "fill", Args: "key token value ttl " + agingUsage + " " + tagUsage, Arity: -5, Keys: commands.OneKey, Flags: commands.Writes, Run: unlockIfRefused(fill),
			Summary: "Stores a loaded value and answers the waiters. Returns 1, or 0 if the token is no longer good.",
		},
		{
			Name: "fillabsent", Args: "key token [ttl] " + tagUsage, Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: unlockIfRefused(fillAbsent),
			Summary: "Records that the origin has no such row, for 60 s by default. Returns 1, or 0 if the token is no longer good.",
		},
		{
			Name: "unlock", Args: "key token [FAILED [message]]", Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: unlock,
			Summary: "Gives a load up; FAILED makes the key back off. Returns 1, or 0 if the token did not hold the lock.",
		},
		{
			Name: "extendlock", Args: "key token duration", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: extendLock,
			Summary: "Makes a lock end this long from now. Returns 1, or 0 if it was lost.",
		},
		{
			Name: "setlogical", Args: "key value ttl " + agingUsage + " " + tagUsage, Arity: -4, Keys: commands.OneKey, Flags: commands.Writes | commands.Grows, Run: setLogical,
			Summary: "Stores a value that turns stale after its ttl, and is served while one caller reloads it.",
		},
		{
			Name: "invalidate", Args: "key [key ...]", Arity: -2, Keys: commands.AllKeys, Flags: commands.Writes, Run: invalidate,
			Summary: "Turns values stale now, and refuses the fills of loads in flight. Returns how many keys held a value.",
		},
	}
}

// withUsageOfRules takes out of an error the options that its rules do not have. A script can
// store an error's text, so that must not change under old rules.
func withUsageOfRules(c *commands.Call, err error) error {
	if c.DB.Rules() >= rules.V2 || !strings.HasSuffix(err.Error(), c.Cmd.Args) {
		return err
	}
	return commands.Error(strings.TrimSuffix(strings.TrimSuffix(err.Error(), " "+nestingUsage), " "+tagUsage))
}

// ParseAsk reads the options of GETORLOCK into ask, and returns its WAIT.
func ParseAsk(c *commands.Call, ask *cachestore.Ask) (wait int64, err error) {
	ask.Lock = loads.DefaultLock
	for o := commands.Options(c.Args[2:]); len(o) > 0 && err == nil; {
		switch {
		case o.Take("lock", 1):
			ask.Lock, err = lockArg.parse(o.Next())
		case o.Take("wait", 1):
			wait, err = waitArg.parse(o.Next())
		case o.Take("id", 1):
			ask.Call = o.Next()
			if len(ask.Call) > maxCallID {
				err = commands.Errorf("ERR ID of %d bytes is over the limit of %d", len(ask.Call), maxCallID)
			}
		case o.Take("filter", 2):
			ask.Filter, ask.Item = o.Next(), o.Next()
		case o.Take("fresh", 0):
			ask.Fresh = true
		case o.Take("inside", 2):
			ask.Parent.Key = o.Next()
			ask.Parent.Token, err = parseAnyToken(c, o.Next())
		case o.Take("withtags", 0):
			ask.WithTags = true
		default:
			err = c.ErrUsage()
		}
	}
	return wait, err
}

func getOrLock(c *commands.Call) error {
	var ask cachestore.Ask
	wait, err := ParseAsk(c, &ask)
	if err != nil {
		return withUsageOfRules(c, err)
	}
	key := c.Args[1]
	if ask.Parent.Token != 0 {
		if err := checkParent(c, key, ask.Parent); err != nil {
			return err
		}
	}
	if ask.WithTags {
		if err := c.Require(rules.V2, "WITHTAGS"); err != nil {
			return err
		}
	}
	if c.View.CutOff() {
		return serveWithoutQuorum(c, key, &ask)
	}
	var d cachestore.Decision
	err = c.DB.Loads().Acquire(key, &ask, &d)
	if d.Grantable {
		return c.Stop(commands.NeedsLog)
	}
	if err != nil || d.Status != cachestore.Hit || !c.PassHitReply() {
		c.CountAsk(meter.Decided, key, ask.Call, &d, err)
	}
	if err != nil {
		return err
	}
	if d.Granted && d.Passed != nil {
		c.Host.Screenings.Remember(d.Token, d.Passed)
	}
	WriteDecision(&c.Writer, &d, AskedTags(&c.DB, key, &ask, &d), c.MayLend(key, d.Value))
	switch {
	case c.Client == nil:
	case d.Token != 0:
		c.Client.Granted(&c.DB, key, d.Token)
	case d.Status == cachestore.Retry && d.Holder != 0 && wait > 0 && !c.Atomic && !c.Client.OwesFill(&c.DB):
		c.Next = commands.Waits
		c.Client.Meter.Waiter = c.Caller(key, ask.Call)
		c.Wait = commands.Wait{
			Keys: c.Args[1:2], Timeout: time.Duration(wait) * time.Millisecond, LockEnds: d.LockEnds,
			KeyHash: c.DB.Hash(key), Holder: d.Holder, Wants: commands.Wants{Fresh: ask.Fresh, Tags: ask.WithTags},
		}
	}
	return nil
}

// checkParent refuses a loader that asks for its own key, whatever that holds, so that the
// mistake shows the first time.
func checkParent(c *commands.Call, key []byte, parent cachestore.Parent) error {
	if err := c.Require(rules.V2, "INSIDE"); err != nil {
		return err
	}
	if bytes.Equal(key, parent.Key) {
		return cachestore.ErrInsideItself
	}
	return nil
}

// serveWithoutQuorum serves only a value whose readers have said that they can take an old
// one, since it may have been deleted elsewhere.
func serveWithoutQuorum(c *commands.Call, key []byte, ask *cachestore.Ask) error {
	it, _ := c.DB.Get(key)
	if ask.Fresh || it.Window == 0 || !c.View.ServesStale {
		return c.Stop(commands.NeedsQuorum)
	}
	d := cachestore.Decision{Status: cachestore.Stale, Value: it.Value}
	c.CountDecision(meter.Decided, key, &d, nil)
	WriteDecision(&c.Writer, &d, AskedTags(&c.DB, key, ask, &d), c.MayLend(key, d.Value))
	return nil
}

// AskedTags returns the tags of the value or marker that d answers with, if ask wants them.
func AskedTags(db *cachestore.Txn, key []byte, ask *cachestore.Ask, d *cachestore.Decision) [][]byte {
	if !ask.WithTags || d.Status == cachestore.Load || d.Status == cachestore.Retry {
		return nil
	}
	return db.Tags().Of(key)
}

// WriteDecision writes the reply of GETORLOCK. With lend, the value is not copied.
func WriteDecision(w *resp.Writer, d *cachestore.Decision, tags [][]byte, lend bool) {
	writeStatus(w, 3+len(tags), d.Status, d.Value, lend)
	if d.Token == 0 {
		w.Null()
	} else {
		w.BulkInt(int64(d.Token))
	}
	for _, tag := range tags {
		w.Bulk(tag)
	}
}

// writeStatus starts the reply of GETORLOCK or PEEK, which has length elements.
func writeStatus(w *resp.Writer, length int, status cachestore.Status, value []byte, lend bool) {
	if status == cachestore.Hit && length == 3 {
		w.Raw("*3\r\n$3\r\nHIT\r\n")
	} else {
		w.Array(length)
		w.Text(status.String())
	}
	if status <= cachestore.Refresh {
		w.BulkOrLend(value, lend)
	} else {
		w.Null()
	}
}

func peek(c *commands.Call) error {
	state, err := c.DB.Loads().Peek(c.Args[1])
	if err != nil {
		return err
	}
	writeStatus(&c.Writer, 3, state.Status, state.Value, c.MayLend(c.Args[1], state.Value))
	switch left := state.FreshUntil - c.DB.Now; {
	case state.FreshUntil == 0 || state.FreshUntil == loads.Never:
		c.Null()
	case state.Status == cachestore.Stale:
		c.BulkInt(min(left, -1))
	default:
		c.BulkInt(left)
	}
	return nil
}

// askedFilter finds the key of GETORLOCK's FILTER.
func askedFilter(cmd *commands.Command, args [][]byte) ([]byte, bool) {
	var ask cachestore.Ask
	_, _ = ParseAsk(&commands.Call{Cmd: cmd, Args: args}, &ask) // GETKEYS does not judge the other options
	return ask.Filter, ask.Filter != nil
}
