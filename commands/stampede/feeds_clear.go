package stampede

import (
	"cmp"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// maxClearPattern bounds the text of FEED.CLEAR's pattern.
const maxClearPattern = 4 << 10

// feedClear is a purge of the keys that fit a template. Unlike SCAN, it finds absent markers.
func feedClear(c *commands.Call) error {
	prefix, pattern := c.Args[1], c.Args[2]
	if err := cmp.Or(c.Require(rules.V2, "FEED.CLEAR"), commands.CheckKey(prefix)); err != nil {
		return err
	}
	var stale, copiesOnly bool
	for o := commands.Options(c.Args[3:]); len(o) > 0; {
		switch {
		case o.Take("stale", 0):
			stale = true
		case o.Take("copies", 0):
			copiesOnly = true
		default:
			return c.ErrUsage()
		}
	}
	if len(pattern) > maxClearPattern {
		return commands.Errorf("ERR the pattern is over the limit of %d bytes", maxClearPattern)
	}
	var rule guards.Rule
	version := c.DB.Rules()
	steps, err := rule.SetMatch(string(pattern), version)
	c.DB.Work(steps)
	if err != nil {
		return commands.Errorf("ERR the pattern is refused: %v", err)
	}
	p := cachestore.NewPurge(prefix, stale)
	p.Spares = func(key []byte, isData bool, work func(int)) bool {
		return copiesOnly && isData || rule.Malformed(key[len(prefix):], version, work)
	}
	return runPurge(c, p)
}
