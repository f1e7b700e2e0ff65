package stampede

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/feeds"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

const errFenced = commands.Error("FENCED the lease has ended: another process has the feed, or the database was flushed or restored")

func feedCommands() []commands.Command {
	const direct = commands.NoScript | commands.NoMulti
	filters := commands.Keys{First: 3, Last: -1, Step: 1}
	return []commands.Command{
		{
			Name: "feed.list", Arity: 1, Flags: commands.Reads | direct, Run: feedList,
			Summary: "Lists each feed with its holder, lag, position and filters.",
		},
		{
			Name: "feed.take", Args: "name holder [filter ...]", Arity: -3, Keys: filters, Flags: commands.MayWrite | direct, Run: feedTake,
			Summary: "Takes a feed's lease, and names the filters that it feeds. Returns a token and the position, or null while another holder has the lease.",
		},
		{
			Name: "feed.beat", Args: "name token [POSITION position] [CURRENT time]", Arity: -3, Flags: commands.Writes | direct, Run: feedBeat,
			Summary: "Renews the lease, and stores how far the feed has come. Returns the time that CURRENT counts in, and the feed's filters that need a rebuild.",
		},
		{
			Name: "feed.reset", Args: "name token filter [filter ...]", Arity: -4, Keys: filters, Flags: commands.Writes | direct | commands.AuditedWithTarget, Run: feedReset,
			Summary: "Makes some of a feed's filters incomplete, and cancels their rebuilds.",
		},
		{
			Name: "feed.clear", Args: "prefix pattern [STALE] [COPIES]", Arity: -3, Flags: commands.MayWrite | commands.Scans | direct | commands.AuditedWithTarget, Run: feedClear,
			Summary: "PREFIX.DEL, or with STALE PREFIX.INVALIDATE, of the keys whose rest matches a pattern as a guard's MATCH does. COPIES spares what plain commands wrote.",
		},
		{
			Name: "feed.release", Args: "name token", Arity: 3, Flags: commands.Writes | direct, Run: feedRelease,
			Summary: "Ends the lease, so that another holder can take over at once.",
		},
		{
			Name: "feed.del", Args: "name", Arity: 2, Flags: commands.Writes | direct | commands.AuditedWithTarget, Run: feedDel,
			Summary: "Forgets a feed that nobody holds, and makes its filters incomplete. Returns 1, or 0 if there was none.",
		},
	}
}

func feedTake(c *commands.Call) error {
	name, holder, filters := c.Args[1], c.Args[2], c.Args[3:]
	if err := cmp.Or(c.Require(rules.V2, "FEED.TAKE"), checkFeed(c, name, holder, filters)); err != nil {
		return err
	}
	all := c.DB.Feeds()
	feed, known := all.Get(name)
	if feed.Held(c.DB.Now) && feed.Holder != string(holder) {
		c.NullArray()
		return nil
	}
	if !known && all.Full() {
		return commands.Errorf("ERR the limit of %d feeds is reached", feeds.MaxFeeds)
	}
	if err := c.NeedLog(); err != nil {
		return err
	}
	if !known {
		feed.CurrentAt = c.DB.Now
	}
	feed.Token = c.DB.NextToken()
	feed.Holder = string(holder)
	feed.LeaseEnds = c.DB.Now + feeds.LeaseTime
	all.Put(name, &feed)
	all.SetFilters(name, filters)
	c.Array(2)
	c.BulkInt(int64(feed.Token))
	c.Text(feed.Position)
	return nil
}

func checkFeed(c *commands.Call, name, holder []byte, filters [][]byte) error {
	if min(len(name), len(holder)) == 0 || max(len(name), len(holder)) > feeds.MaxName {
		return commands.Errorf("ERR a feed's name and its holder must each have 1 to %d bytes", feeds.MaxName)
	}
	if len(filters) > feeds.MaxFilters {
		return commands.Errorf("ERR a feed can have at most %d filters", feeds.MaxFilters)
	}
	for _, filter := range filters {
		if other := c.DB.Feeds().Of(filter); other != nil && !bytes.Equal(other, name) {
			return commands.Errorf("ERR the filter %.200q belongs to the feed %q", filter, other)
		}
	}
	return nil
}

// leased returns the feed of a command's name and token. A lease that has run out is still
// good, unless another holder has taken over.
func leased(c *commands.Call, command string) (feeds.Feed, error) {
	if err := c.Require(rules.V2, command); err != nil {
		return feeds.Feed{}, err
	}
	feed, _ := c.DB.Feeds().Get(c.Args[1])
	token, err := commands.ParseInt(c.Args[2])
	if err != nil || token == 0 || uint64(token) != feed.Token {
		return feed, errFenced
	}
	return feed, nil
}

func feedBeat(c *commands.Call) error {
	feed, err := leased(c, "FEED.BEAT")
	if err != nil {
		return err
	}
	var currentAt int64
	for o := commands.Options(c.Args[3:]); len(o) > 0 && err == nil; {
		switch {
		case o.Take("position", 1):
			feed.Position = string(o.Next())
		case o.Take("current", 1):
			currentAt, err = commands.ParseInt(o.Next())
		default:
			err = c.ErrUsage()
		}
	}
	if err != nil {
		return err
	}
	if len(feed.Position) > feeds.MaxPosition {
		return commands.Errorf("ERR a position can have at most %d bytes", feeds.MaxPosition)
	}
	name := c.Args[1]
	if currentAt >= feed.CurrentAt {
		feed.CurrentAt = min(currentAt, c.DB.Now)
		c.DB.Feeds().KeepCurrent(name, &feed)
	}
	feed.LeaseEnds = c.DB.Now + feeds.LeaseTime
	c.DB.Feeds().Put(name, &feed)
	c.Array(2)
	c.Int(c.DB.Now)
	writeNames(c, slices.DeleteFunc(c.DB.Feeds().Filters(name), func(key []byte) bool {
		filter, _ := c.Filter(key)
		return filter != nil && filter.Incomplete() == bloomstore.Complete
	}))
	return nil
}

func feedReset(c *commands.Call) error {
	if _, err := leased(c, "FEED.RESET"); err != nil {
		return err
	}
	for _, filter := range c.Args[3:] {
		if bytes.Equal(c.DB.Feeds().Of(filter), c.Args[1]) {
			c.DB.Feeds().Reset(filter)
		}
	}
	c.OK()
	return nil
}

func feedRelease(c *commands.Call) error {
	feed, err := leased(c, "FEED.RELEASE")
	if err != nil {
		return err
	}
	feed.Token = 0
	c.DB.Feeds().Put(c.Args[1], &feed)
	c.OK()
	return nil
}

func feedDel(c *commands.Call) error {
	if err := c.Require(rules.V2, "FEED.DEL"); err != nil {
		return err
	}
	if feed, _ := c.DB.Feeds().Get(c.Args[1]); feed.Held(c.DB.Now) {
		return commands.Errorf("ERR the feed is running as %q; stop it first", feed.Holder)
	}
	c.Flag(c.DB.Feeds().Delete(c.Args[1]))
	return nil
}

func feedList(c *commands.Call) error {
	if err := c.Require(rules.V2, "FEED.LIST"); err != nil {
		return err
	}
	names := c.DB.Feeds().Names()
	c.Array(len(names))
	for _, name := range names {
		feed, _ := c.DB.Feeds().Get(name)
		if !feed.Held(c.DB.Now) {
			feed.Holder = ""
		}
		c.Map(5)
		for _, text := range []string{"name", string(name), "holder", feed.Holder, "position", feed.Position, "lag_ms"} {
			c.Text(text)
		}
		c.Int(feed.Lag(c.DB.Now))
		c.Text("filters")
		writeNames(c, c.DB.Feeds().Filters(name))
	}
	return nil
}

func writeNames(c *commands.Call, names [][]byte) {
	c.Array(len(names))
	for _, name := range names {
		c.Bulk(name)
	}
}
