package commands

func statelessCommands() []Command {
	return []Command{
		{Name: "ping", Args: "[message]", Arity: -1, Flags: Stateless, Run: ping, Summary: "Returns PONG, or the message."},
		{Name: "echo", Args: "message", Arity: 2, Flags: Stateless, Run: echo, Summary: "Returns the message."},
		{Name: "select", Args: "index", Arity: 2, Flags: Stateless, Run: selectDB, Summary: "Moves the connection to one of the 16 databases."},
		{Name: "time", Arity: 1, Flags: Stateless, Run: timeNow, Summary: "Returns the time; in a script or transaction that writes, the log's."},
	}
}

func ping(c *Call) error {
	switch len(c.Args) {
	case 1:
		c.Simple("PONG")
		return nil
	case 2:
		return echo(c)
	}
	return c.Cmd.ErrArity()
}

func echo(c *Call) error {
	c.Bulk(c.Args[1])
	return nil
}

func selectDB(c *Call) error {
	db, err := parseDB(c.Args[1])
	if err != nil {
		return err
	}
	c.db.Select(db)
	c.OK()
	return nil
}

func timeNow(c *Call) error {
	micros := max(c.micros, c.db.Store().Micros()) - c.db.Store().Offset()*1000
	c.Array(2)
	c.BulkInt(micros / 1e6)
	c.BulkInt(micros % 1e6)
	return nil
}
