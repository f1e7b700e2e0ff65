package stampede

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func guardCommands() []commands.Command {
	return []commands.Command{
		{
			Name:  "guard.set",
			Args:  "prefix" + guardUsage(rules.Latest),
			Arity: -2, Flags: commands.MayWrite | commands.Grows | commands.Scans | commands.AuditedWithTarget, Run: guardSet,
			Summary: "Sets the whole rule for the keys under a prefix.",
		},
		{
			Name: "guard.del", Args: "prefix", Arity: 2, Flags: commands.Writes | commands.AuditedWithTarget, Run: guardDel,
			Summary: "Removes a prefix's rule. Returns 1, or 0 if it had none.",
		},
		{
			Name: "guard.list", Arity: 1, Flags: commands.Reads | commands.NoScript | commands.NoMulti, Run: guardList,
			Summary: "Lists each guard as the command that would set it, with its counters.",
		},
	}
}

func guardSet(c *commands.Call) error {
	rule, err := parseRule(c)
	if err == nil {
		err = c.NeedLog()
	}
	if err == nil {
		err = c.DB.Guards().Set(rule)
	}
	c.OK()
	return err
}

func guardDel(c *commands.Call) error {
	c.Flag(c.DB.Guards().Delete(c.Args[1]))
	return nil
}

func guardList(c *commands.Call) error {
	all := slices.DeleteFunc(slices.Clone(c.DB.Guards().All()), func(g *guards.Guard) bool {
		start, _, _ := strings.Cut(g.Prefix, "*")
		return !c.Shows(commands.OfPrefix, []byte(start))
	})
	c.Array(len(all))
	for _, g := range all {
		tally := c.DB.Guards().Tally(g)
		counts := []struct {
			name string
			n    uint64
		}{
			{"running", uint64(g.Running(c.DB.Now))},
			{"granted", g.Granted},
			{"failed", g.Failed},
			{"throttled", tally[cachestore.Throttled].Load()},
			{"malformed", tally[cachestore.Malformed].Load()},
			{"filtered", tally[cachestore.Filtered].Load()},
		}
		texts := []string{"prefix", g.Prefix, "command", GuardCommand(&g.Rule), "breaker", breakerState(g), "filter", filterState(&c.DB, g)}
		if g.Literal && c.DB.Rules() >= rules.V2 {
			texts = append(texts, "warning", "it was set under rules 1, so its * matches only a *; send its command again to make that one segment")
		}
		c.Map(len(texts)/2 + len(counts))
		for _, text := range texts {
			c.Text(text)
		}
		for _, count := range counts {
			c.Text(count.name)
			c.Int(int64(count.n))
		}
	}
	return nil
}

func breakerState(g *guards.Guard) string {
	switch {
	case g.Breaker == 0:
		return "none"
	case g.Open():
		return "open"
	}
	return "closed"
}

func filterState(db *cachestore.Txn, g *guards.Guard) string {
	if g.Filter == nil {
		return "none"
	}
	it, _ := db.Get(g.Filter)
	filter, ok := it.Object.(*bloomstore.Filter)
	cure := "; load it with: " + FilterCure(db.Index(), g.Filter)
	switch {
	case !ok:
		return "missing" + cure
	case filter.Incomplete() != bloomstore.Complete:
		return fmt.Sprintf("incomplete (%v)%s", filter.Incomplete(), cure)
	case db.Feeds().Behind(g.Filter):
		return fmt.Sprintf("open (its feed %s is behind)", commands.Quote(string(db.Feeds().Of(g.Filter))))
	}
	return "complete"
}
