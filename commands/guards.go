package commands

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
)

const maxGuardText = 1024 // a filter's name, a pattern or an ABSENTAS value

const evictUsage = " [EVICT FIRST|NEVER]"

func guardCommands() []Command {
	return []Command{
		{
			Name:  "guard.set",
			Args:  "prefix [FILTER filter] [MATCH regexp] [MAXLOADS n] [RATE n] [BREAKER n] " + agingUsage + " [AUTO] [ABSENTAS value]" + evictUsage,
			Arity: -2, Flags: MayWrite | Grows | Scans, Run: guardSet,
			Summary: "Sets the whole rule for the keys under a prefix.",
		},
		{
			Name: "guard.del", Args: "prefix", Arity: 2, Flags: Writes, Run: guardDel,
			Summary: "Removes a prefix's rule. Returns 1, or 0 if it had none.",
		},
		{
			Name: "guard.list", Arity: 1, Flags: Reads | NoScript | NoMulti, Run: guardList,
			Summary: "Lists each guard as the command that would set it, with its counters.",
		},
	}
}

func guardSet(c *Call) error {
	rule, err := parseRule(c)
	if err == nil {
		err = c.needLog()
	}
	if err == nil {
		err = c.db.SetGuard(rule)
	}
	c.OK()
	return err
}

func parseRule(c *Call) (r cachestore.Rule, err error) {
	switch r.Prefix = string(c.Args[1]); {
	case strings.HasSuffix(r.Prefix, "*"):
		return r, errorf("ERR a prefix is not a pattern: write %.200q without the *", r.Prefix)
	case len(r.Prefix) > cachestore.MaxPrefix:
		return r, errorf("ERR a prefix of %d bytes is over the limit of %d", len(r.Prefix), cachestore.MaxPrefix)
	}
	for o := options(c.Args[2:]); len(o) > 0 && err == nil; {
		if len(o) > 1 && len(o[1]) > maxGuardText {
			return r, errorf("ERR %.20s of %d bytes is over the limit of %d", o[0], len(o[1]), maxGuardText)
		}
		switch {
		case o.take("filter", 1):
			r.Filter = append([]byte{}, o.next()...)
		case o.take("match", 1):
			err = c.setMatch(&r, string(o.next()))
		case o.take("maxloads", 1):
			r.MaxLoads, err = parseBudget("MAXLOADS", o.next(), cachestore.MaxBudget)
		case o.take("rate", 1):
			r.Rate, err = parseBudget("RATE", o.next(), cachestore.MaxBudget)
		case o.take("breaker", 1):
			r.Breaker, err = parseBudget("BREAKER", o.next(), cachestore.MaxBreaker)
		case o.take("auto", 0):
			r.Auto = true
		case o.take("absentas", 1):
			r.HasAbsentAs, r.AbsentAs = true, string(o.next())
		case o.take("evict", 1):
			r.Evict, err = parseEvict(c, o.next())
		default:
			var found bool
			if found, err = o.aging(&r.Aging); !found {
				err = errRuleUsage(c)
			}
		}
	}
	return r, err
}

func (c *Call) setMatch(r *cachestore.Rule, pattern string) error {
	steps, err := r.SetMatch(pattern, c.db.Rules())
	c.worked(steps)
	if err != nil {
		return errorf("ERR MATCH: %v", err)
	}
	return nil
}

// errRuleUsage leaves EVICT out under rules 1, since a script can store an error's text.
func errRuleUsage(c *Call) error {
	if c.db.Rules() < rules.V2 {
		return Error(strings.TrimSuffix(c.errUsage().Error(), evictUsage))
	}
	return c.errUsage()
}

func parseEvict(c *Call, arg []byte) (cachestore.Preference, error) {
	if err := c.require(rules.V2, "EVICT"); err != nil {
		return 0, err
	}
	switch {
	case Is(arg, "first"):
		return cachestore.EvictFirst, nil
	case Is(arg, "never"):
		return cachestore.EvictNever, nil
	}
	return 0, errorf("ERR EVICT %.40q is neither FIRST nor NEVER", arg)
}

func parseBudget(name string, arg []byte, limit int64) (int, error) {
	n, err := ParseInt(arg)
	if err != nil || n < 1 || n > limit {
		return 0, errorf("ERR %s %.40q is not a whole number from 1 to %d", name, arg, limit)
	}
	return int(n), nil
}

func guardDel(c *Call) error {
	c.Flag(c.db.DeleteGuard(c.Args[1]))
	return nil
}

func guardList(c *Call) error {
	guards := c.db.Guards()
	c.Array(len(guards))
	for _, g := range guards {
		counts := []struct {
			name string
			n    uint64
		}{
			{"running", uint64(g.Running(c.db.Now))},
			{"granted", g.Granted},
			{"failed", g.Failed},
			{"throttled", g.Tally[cachestore.Throttled].Load()},
			{"malformed", g.Tally[cachestore.Malformed].Load()},
			{"filtered", g.Tally[cachestore.Filtered].Load()},
		}
		c.Map(4 + len(counts))
		for _, text := range []string{"prefix", g.Prefix, "command", GuardCommand(&g.Rule), "breaker", breakerState(g), "filter", filterState(&c.db, g)} {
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
	words := []string{"GUARD.SET", Quote(r.Prefix)}
	add := func(given bool, option ...string) {
		if given {
			words = append(words, option...)
		}
	}
	add(r.Filter != nil, "FILTER", Quote(string(r.Filter)))
	add(r.HasMatch(), "MATCH", Quote(r.Pattern))
	add(r.MaxLoads != 0, "MAXLOADS", strconv.Itoa(r.MaxLoads))
	add(r.Rate != 0, "RATE", strconv.Itoa(r.Rate))
	add(r.Breaker != 0, "BREAKER", strconv.Itoa(r.Breaker))
	add(r.Stale == cachestore.Forever, "STALE", "FOREVER")
	add(r.HasStale && r.Stale != cachestore.Forever, "STALE", formatDuration(r.Stale))
	add(r.JitterPPM != 0, "JITTER", strconv.FormatFloat(float64(r.JitterPPM)/1e4, 'f', -1, 64)+"%")
	add(r.HasJitter && r.JitterPPM == 0, "JITTER", formatDuration(r.Jitter))
	add(r.Auto, "AUTO")
	add(r.HasAbsentAs, "ABSENTAS", Quote(r.AbsentAs))
	add(r.Evict == cachestore.EvictFirst, "EVICT", "FIRST")
	add(r.Evict == cachestore.EvictNever, "EVICT", "NEVER")
	return strings.Join(words, " ")
}
