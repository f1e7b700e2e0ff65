package stampede

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
	"github.com/corral-cache/corral/commands"
)

// A string's traits are what Redis's commands cannot see of it: whether eviction takes it
// for a copy, when it turns stale, and its tags. corral copy carries them between clusters.
func traitCommands() []commands.Command {
	return []commands.Command{
		{
			Name: "traits.get", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: getTraits,
			Summary: "Returns a string's freshness and tags, as the arguments of TRAITS.SET, or nothing if it has neither.",
		},
		{
			Name: "traits.set", Args: "key <COPY|PLAIN> unix-milliseconds stale-milliseconds early-milliseconds [tag [tag ...]]",
			Arity: -6, Keys: commands.OneKey, Flags: commands.Writes | commands.Grows, Run: setTraits,
			Summary: "Says whether a string is a copy, when it turns stale, its stale window, how early it is refreshed, and its tags. Returns 1, or 0 if it is missing.",
		},
	}
}

func getTraits(c *commands.Call) error {
	if err := c.Require(rules.V2, "TRAITS.GET"); err != nil {
		return err
	}
	it, held := c.DB.Get(c.Args[1])
	if !held || it.Flags&table.Timed == 0 && it.Label == nil {
		c.Array(0)
		return nil
	}
	if it.Flags&table.Timed == 0 {
		it.FreshUntil, it.Window, it.Lead = 0, 0, 0
	}
	names := c.DB.Tags().On(&it)
	c.Array(4 + len(names))
	if it.IsCopy() && it.Flags&table.Timed != 0 {
		c.Text("COPY")
	} else {
		c.Text("PLAIN")
	}
	c.BulkInt(it.FreshUntil)
	c.BulkInt(it.Window)
	c.BulkInt(it.Lead)
	for _, name := range names {
		c.Bulk(name)
	}
	return nil
}

func setTraits(c *commands.Call) error {
	if err := c.Require(rules.V2, "TRAITS.SET"); err != nil {
		return err
	}
	it, err := parseTraits(c)
	var names [][]byte
	for o := commands.Options(c.Args[6:]); err == nil && len(o) > 0; {
		names, err = addTag(c, names, o.Next())
	}
	if err != nil {
		return err
	}
	key := c.Args[1]
	old, held := c.DB.Get(key)
	switch {
	case !held:
		c.Flag(false)
		return nil
	case old.Kind != object.String:
		return commands.ErrWrongType
	case !c.DB.Fits(tags.Size(names)):
		return commands.ErrOOM
	}
	it.Value = bytes.Clone(old.Value)
	it.Deadline = old.Deadline
	c.Allocated(2 * len(it.Value))
	c.DB.PutAsIs(key, &it, names, cachestore.SetEvent)
	c.Flag(true)
	return nil
}

// parseTraits returns a string that has no content yet. Only a plain one can be without a
// time at which it turns stale, which is given as 0.
func parseTraits(c *commands.Call) (cachestore.Item, error) {
	it := cachestore.Item{Kind: object.String}
	times := []struct {
		field *int64
		limit int64
	}{{&it.FreshUntil, loads.Never}, {&it.Window, loads.Forever}, {&it.Lead, loads.MaxDuration}}
	for i, time := range times {
		n, err := commands.ParseInt(c.Args[3+i])
		if err != nil || n < 0 || n > time.limit {
			return it, c.ErrUsage()
		}
		*time.field = n
	}
	if it.FreshUntil != 0 {
		it.Flags = table.Timed
	}
	switch {
	case commands.Is(c.Args[2], "plain"):
		it.Flags |= table.Plain
	case !commands.Is(c.Args[2], "copy") || it.FreshUntil == 0:
		return it, c.ErrUsage()
	}
	return it, nil
}
