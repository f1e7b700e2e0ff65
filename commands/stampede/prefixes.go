package stampede

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

func prefixCommands() []commands.Command {
	const flags = commands.MayWrite | commands.Scans | commands.AuditedWithTarget
	return []commands.Command{
		{
			Name: "prefix.del", Args: "prefix", Arity: 2, Flags: flags,
			Run:     func(c *commands.Call) error { return purge(c, "PREFIX.DEL", false) },
			Summary: "Deletes every key under a prefix but filters, and refuses the fills of loads in flight. Returns how many keys held a value.",
		},
		{
			Name: "prefix.invalidate", Args: "prefix", Arity: 2, Flags: flags,
			Run:     func(c *commands.Call) error { return purge(c, "PREFIX.INVALIDATE", true) },
			Summary: "Invalidates every string and load under a prefix, and deletes the collections there. Returns how many keys held a value.",
		},
	}
}

func purge(c *commands.Call, name string, invalidate bool) error {
	if err := c.Require(rules.V2, name); err != nil {
		return err
	}
	prefix := c.Args[1]
	if len(prefix) == 0 {
		return commands.Errorf("ERR %s needs a prefix that is not empty; FLUSHDB empties a database", name)
	}
	if err := commands.CheckKey(prefix); err != nil {
		return err
	}
	return runPurge(c, cachestore.NewPurge(prefix, invalidate))
}

// runPurge leaves the work to the server, which lets other clients in between the steps. Only
// in a transaction or a script does it take them all at once.
func runPurge(c *commands.Call, p *cachestore.Purge) error {
	if !c.Atomic && !c.DB.Writable {
		c.Purge = p
		return c.Stop(commands.NeedsSteps)
	}
	if err := c.NeedLog(); err != nil {
		return err
	}
	count := 0
	for !p.Done() {
		step, due := p.Next(&c.DB)
		if due {
			count += step.Apply(&c.DB)
		}
	}
	c.Note(meter.Note{Kind: meter.Purged, N: int64(count)}, nil)
	c.Int(int64(count))
	return nil
}
