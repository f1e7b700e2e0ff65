package commands

// Families returns the commands of the state machine, in the manual's order.
func Families() []Family {
	return []Family{
		{"load", loadCommands()},
		{"guard", guardCommands()},
		{"filter", filterCommands()},
		{"bf", bloomCommands()},
		{"string", stringCommands()},
		{"bitmap", bitmapCommands()},
		{"hash", hashCommands()},
		{"set", setCommands()},
		{"sorted-set", sortedSetCommands()},
		{"list", listCommands()},
		{"generic", keyCommands()},
		{"generic", sortCommands()},
		{"generic", expiryCommands()},
		{"pubsub", publishCommands()},
		{"scripting", scriptCommands()},
		{"server", databaseCommands()},
		{"connection", statelessCommands()},
	}
}
