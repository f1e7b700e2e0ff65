package redis

import (
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
)

// inspect makes a subcommand that describes the key after its name.
func inspect(describe func(*commands.Call, table.Entry) error) func(*commands.Call) error {
	return func(c *commands.Call) error {
		entry, held := c.DB.Entry(c.Args[2])
		if !held {
			c.Null()
			return nil
		}
		return describe(c, entry)
	}
}

func encoding(c *commands.Call, entry table.Entry) error {
	const longestEmbedded = 44
	it := entry.Item()
	named, isNamed := it.Object.(interface{ Encoding() string })
	switch _, err := commands.ParseInt(it.Value); {
	case isNamed:
		c.Text(named.Encoding())
	case err == nil:
		c.Text("int")
	case it.Kind == object.String && len(it.Value) <= longestEmbedded:
		c.Text("embstr")
	default:
		c.Text("raw")
	}
	return nil
}

func frequency(c *commands.Call, entry table.Entry) error {
	c.Count(entry.Reads())
	return nil
}

func refCount(c *commands.Call, _ table.Entry) error {
	c.Int(1)
	return nil
}

func idleTime(*commands.Call, table.Entry) error {
	return commands.Error("ERR An LFU maxmemory policy is selected, idle time not tracked. Corral counts reads: see OBJECT FREQ.")
}

func memoryUsage(c *commands.Call) error {
	for o := commands.Options(c.Args[3:]); len(o) > 0; {
		if !o.Take("samples", 1) {
			return commands.ErrSyntax
		}
		if _, err := commands.ParseInt(o.Next()); err != nil {
			return err
		}
	}
	return inspect(func(c *commands.Call, entry table.Entry) error {
		c.Int(entry.Size())
		return nil
	})(c)
}
