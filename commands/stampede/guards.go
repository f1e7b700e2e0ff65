package stampede

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

const maxGuardText = 1024 // a filter's name, a pattern or an ABSENTAS value

const evictUsage = " [EVICT FIRST|NEVER]"

func guardCommands() []commands.Command {
	return []commands.Command{
		{
			Name:  "guard.set",
			Args:  "prefix [FILTER filter] [MATCH regexp] [MAXLOADS n] [RATE n] [BREAKER n] " + agingUsage + " [AUTO] [ABSENTAS value]" + evictUsage,
			Arity: -2, Flags: commands.MayWrite | commands.Grows | commands.Scans, Run: guardSet,
			Summary: "Sets the whole rule for the keys under a prefix.",
		},
		{
			Name: "guard.del", Args: "prefix", Arity: 2, Flags: commands.Writes, Run: guardDel,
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
		err = c.DB.SetGuard(rule)
	}
	c.OK()
	return err
}

func parseRule(c *commands.Call) (r cachestore.Rule, err error) {
	switch r.Prefix = string(c.Args[1]); {
	case strings.HasSuffix(r.Prefix, "*"):
		return r, commands.Errorf("ERR a prefix is not a pattern: write %.200q without the *", r.Prefix)
	case len(r.Prefix) > cachestore.MaxPrefix:
		return r, commands.Errorf("ERR a prefix of %d bytes is over the limit of %d", len(r.Prefix), cachestore.MaxPrefix)
	}
	for o := commands.Options(c.Args[2:]); len(o) > 0 && err == nil; {
		if len(o) > 1 && len(o[1]) > maxGuardText {
			return r, commands.Errorf("ERR %.20s of %d bytes is over the limit of %d", o[0], len(o[1]), maxGuardText)
		}
		switch {
		case o.Take("filter", 1):
			r.Filter = append([]byte{}, o.Next()...)
		case o.Take("match", 1):
			err = setMatch(c, &r, string(o.Next()))
		case o.Take("maxloads", 1):
			r.MaxLoads, err = parseBudget("MAXLOADS", o.Next(), cachestore.MaxBudget)
		case o.Take("rate", 1):
			r.Rate, err = parseBudget("RATE", o.Next(), cachestore.MaxBudget)
		case o.Take("breaker", 1):
			r.Breaker, err = parseBudget("BREAKER", o.Next(), cachestore.MaxBreaker)
		case o.Take("auto", 0):
			r.Auto = true
		case o.Take("absentas", 1):
			r.HasAbsentAs, r.AbsentAs = true, string(o.Next())
		case o.Take("evict", 1):
			r.Evict, err = parseEvict(c, o.Next())
		default:
			var found bool
			if found, err = parseAging(&o, &r.Aging); !found {
				err = errRuleUsage(c)
			}
		}
	}
	return r, err
}

func setMatch(c *commands.Call, r *cachestore.Rule, pattern string) error {
	steps, err := r.SetMatch(pattern, c.DB.Rules())
	c.Worked(steps)
	if err != nil {
		return commands.Errorf("ERR MATCH: %v", err)
	}
	return nil
}

// errRuleUsage leaves EVICT out under rules 1, since a script can store an error's text.
func errRuleUsage(c *commands.Call) error {
	if c.DB.Rules() < rules.V2 {
		return commands.Error(strings.TrimSuffix(c.ErrUsage().Error(), evictUsage))
	}
	return c.ErrUsage()
}

func parseEvict(c *commands.Call, arg []byte) (cachestore.Preference, error) {
	if err := c.Require(rules.V2, "EVICT"); err != nil {
		return 0, err
	}
	switch {
	case commands.Is(arg, "first"):
		return cachestore.EvictFirst, nil
	case commands.Is(arg, "never"):
		return cachestore.EvictNever, nil
	}
	return 0, commands.Errorf("ERR EVICT %.40q is neither FIRST nor NEVER", arg)
}

func parseBudget(name string, arg []byte, limit int64) (int, error) {
	n, err := commands.ParseInt(arg)
	if err != nil || n < 1 || n > limit {
		return 0, commands.Errorf("ERR %s %.40q is not a whole number from 1 to %d", name, arg, limit)
	}
	return int(n), nil
}

func guardDel(c *commands.Call) error {
	c.Flag(c.DB.DeleteGuard(c.Args[1]))
	return nil
}

func guardList(c *commands.Call) error {
	guards := c.DB.Guards()
	c.Array(len(guards))
	for _, g := range guards {
		counts := []struct {
			name string
			n    uint64
		}{
			{"running", uint64(g.Running(c.DB.Now))},
			{"granted", g.Granted},
			{"failed", g.Failed},
			{"throttled", g.Tally[cachestore.Throttled].Load()},
			{"malformed", g.Tally[cachestore.Malformed].Load()},
			{"filtered", g.Tally[cachestore.Filtered].Load()},
		}
		c.Map(4 + len(counts))
		for _, text := range []string{"prefix", g.Prefix, "command", GuardCommand(&g.Rule), "breaker", breakerState(g), "filter", filterState(&c.DB, g)} {
			c.Text(text)
		}
		for _, count := range counts {
			c.Text(count.name)
			c.Int(int64(count.n))
		}
	}
	return nil
}

func breakerState(g *cachestore.Guard) string {
	switch {
	case g.Breaker == 0:
		return "none"
	case g.Open():
		return "open"
	}
	return "closed"
}

func filterState(db *cachestore.Txn, g *cachestore.Guard) string {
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
	}
	return "complete"
}

// GuardCommand returns the GUARD.SET that makes a rule, ready for redis-cli.
func GuardCommand(r *cachestore.Rule) string {
	words := []string{"GUARD.SET", commands.Quote(r.Prefix)}
	add := func(given bool, option ...string) {
		if given {
			words = append(words, option...)
		}
	}
	add(r.Filter != nil, "FILTER", commands.Quote(string(r.Filter)))
	add(r.HasMatch(), "MATCH", commands.Quote(r.Pattern))
	add(r.MaxLoads != 0, "MAXLOADS", strconv.Itoa(r.MaxLoads))
	add(r.Rate != 0, "RATE", strconv.Itoa(r.Rate))
	add(r.Breaker != 0, "BREAKER", strconv.Itoa(r.Breaker))
	add(r.Stale == cachestore.Forever, "STALE", "FOREVER")
	add(r.HasStale && r.Stale != cachestore.Forever, "STALE", formatDuration(r.Stale))
	add(r.JitterPPM != 0, "JITTER", strconv.FormatFloat(float64(r.JitterPPM)/1e4, 'f', -1, 64)+"%")
	add(r.HasJitter && r.JitterPPM == 0, "JITTER", formatDuration(r.Jitter))
	add(r.Auto, "AUTO")
	add(r.HasAbsentAs, "ABSENTAS", commands.Quote(r.AbsentAs))
	add(r.Evict == cachestore.EvictFirst, "EVICT", "FIRST")
	add(r.Evict == cachestore.EvictNever, "EVICT", "NEVER")
	return strings.Join(words, " ")
}
