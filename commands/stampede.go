package commands

// stampedeFamilies returns the commands, in the manual's order.
func stampedeFamilies() []Family {
	return []Family{
		{Name: "load", Commands: loadCommands()},
		{Name: "guard", Commands: guardCommands()},
		{Name: "filter", Commands: filterCommands()},
		{Name: "bf", Commands: bloomCommands()},
	}
}
