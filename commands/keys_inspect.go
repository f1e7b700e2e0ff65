package commands

import (
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
)

// inspect makes a subcommand that describes the key after its name.
func inspect(describe func(*Call, table.Entry) error) func(*Call) error {
	return func(c *Call) error {
		entry, held := c.db.Entry(c.Args[2])
		if !held {
			c.Null()
			return nil
		}
		return describe(c, entry)
	}
}

func encoding(c *Call, entry table.Entry) error {
	const longestEmbedded = 44
	it := entry.Item()
	named, isNamed := it.Object.(interface{ Encoding() string })
	switch _, err := ParseInt(it.Value); {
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

func frequency(c *Call, entry table.Entry) error {
	c.Count(entry.Reads())
	return nil
}

func refCount(c *Call, _ table.Entry) error {
	c.Int(1)
	return nil
}

func idleTime(*Call, table.Entry) error {
	return Error("ERR An LFU maxmemory policy is selected, idle time not tracked. Corral counts reads: see OBJECT FREQ.")
}

func memoryUsage(c *Call) error {
	for o := options(c.Args[3:]); len(o) > 0; {
		if !o.take("samples", 1) {
			return ErrSyntax
		}
		if _, err := ParseInt(o.next()); err != nil {
			return err
		}
	}
	return inspect(func(c *Call, entry table.Entry) error {
		c.Int(entry.Size())
		return nil
	})(c)
}
