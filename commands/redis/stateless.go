package redis

import "github.com/corral-cache/corral/commands"

func statelessCommands() []commands.Command {
	return []commands.Command{
		{Name: "ping", Args: "[message]", Arity: -1, Flags: commands.Stateless, Run: ping, Summary: "Returns PONG, or the message."},
		{Name: "echo", Args: "message", Arity: 2, Flags: commands.Stateless, Run: echo, Summary: "Returns the message."},
		{Name: "select", Args: "index", Arity: 2, Flags: commands.Stateless, Run: selectDB, Summary: "Moves the connection to one of the 16 databases."},
		{Name: "time", Arity: 1, Flags: commands.Stateless, Run: timeNow, Summary: "Returns the time; in a script or transaction that writes, the log's."},
	}
}

func ping(c *commands.Call) error {
	switch len(c.Args) {
	case 1:
		c.Simple("PONG")
		return nil
	case 2:
		return echo(c)
	}
	return c.Cmd.ErrArity()
}

func echo(c *commands.Call) error {
	c.Bulk(c.Args[1])
	return nil
}

func selectDB(c *commands.Call) error {
	db, err := parseDB(c.Args[1])
	if err != nil {
		return err
	}
	c.DB.Select(db)
	c.OK()
	return nil
}

func timeNow(c *commands.Call) error {
	micros := max(c.ClockMicros, c.DB.Store().Micros()) - c.DB.Store().Offset()*1000
	c.Array(2)
	c.BulkInt(micros / 1e6)
	c.BulkInt(micros % 1e6)
	return nil
}
