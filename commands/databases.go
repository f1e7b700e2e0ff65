package commands

import (
	"errors"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
)

func databaseCommands() []Command {
	return []Command{
		{Name: "dbsize", Arity: 1, Flags: Reads, Run: dbSize, Summary: "Counts the database's keys."},
		{Name: "flushdb", Args: "[ASYNC|SYNC]", Arity: -1, Flags: Writes, Run: flushDB, Summary: "Empties the database, but for its guards."},
		{Name: "flushall", Args: "[ASYNC|SYNC]", Arity: -1, Flags: Writes, Run: flushAll, Summary: "Empties every database, but for the guards."},
		{Name: "swapdb", Args: "index1 index2", Arity: 3, Flags: Writes, Run: swapDB, Summary: "Exchanges the keys of two databases; guards stay."},
	}
}

func dbSize(c *Call) error {
	c.Count(c.db.Len())
	return nil
}

func flushDB(c *Call) error { return flush(c, c.db.Index(), c.db.Index()+1) }

func flushAll(c *Call) error { return flush(c, 0, cachestore.Databases) }

func flush(c *Call, from, to int) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !Is(c.Args[1], "async") && !Is(c.Args[1], "sync") {
		return ErrSyntax
	}
	for db := from; db < to; db++ {
		c.db.In(db).Flush()
		c.worked(rules.FlushSteps)
	}
	c.OK()
	return nil
}

func swapDB(c *Call) error {
	a, errA := parseDB(c.Args[1])
	b, errB := parseDB(c.Args[2])
	switch {
	case errA != nil && !errors.Is(errA, errDBRange):
		return Error("ERR invalid first DB index")
	case errB != nil && !errors.Is(errB, errDBRange):
		return Error("ERR invalid second DB index")
	case errA != nil || errB != nil:
		return errDBRange
	}
	c.db.In(a).Swap(c.db.In(b))
	c.worked(rules.FlushSteps)
	c.OK()
	return nil
}
