package redis

import (
	"errors"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func databaseCommands() []commands.Command {
	return []commands.Command{
		{Name: "dbsize", Arity: 1, Flags: commands.Reads, Run: dbSize, Summary: "Counts the database's keys."},
		{Name: "flushdb", Args: "[ASYNC|SYNC]", Arity: -1, Flags: commands.Writes | commands.Audited, Run: flushDB, Summary: "Empties the database, but for its guards."},
		{Name: "flushall", Args: "[ASYNC|SYNC]", Arity: -1, Flags: commands.Writes | commands.Audited, Run: flushAll, Summary: "Empties every database, but for the guards."},
		{Name: "swapdb", Args: "index1 index2", Arity: 3, Flags: commands.Writes | commands.Audited, Run: swapDB, Summary: "Exchanges the keys of two databases; guards stay."},
	}
}

func dbSize(c *commands.Call) error {
	c.Count(c.DB.Len())
	return nil
}

func flushDB(c *commands.Call) error { return flush(c, c.DB.Index(), c.DB.Index()+1) }

func flushAll(c *commands.Call) error { return flush(c, 0, cachestore.Databases) }

func flush(c *commands.Call, from, to int) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !commands.Is(c.Args[1], "async") && !commands.Is(c.Args[1], "sync") {
		return commands.ErrSyntax
	}
	for db := from; db < to; db++ {
		c.DB.In(db).Flush()
		c.Worked(rules.FlushSteps)
	}
	c.OK()
	return nil
}

func swapDB(c *commands.Call) error {
	a, errA := parseDB(c.Args[1])
	b, errB := parseDB(c.Args[2])
	switch {
	case errA != nil && !errors.Is(errA, errDBRange):
		return commands.Error("ERR invalid first DB index")
	case errB != nil && !errors.Is(errB, errDBRange):
		return commands.Error("ERR invalid second DB index")
	case errA != nil || errB != nil:
		return errDBRange
	}
	c.DB.In(a).Swap(c.DB.In(b))
	c.Worked(rules.FlushSteps)
	c.OK()
	return nil
}
