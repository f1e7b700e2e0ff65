package commands

// redisFamilies returns the commands, in the manual's order.
func redisFamilies() []Family {
	return []Family{
		{Name: "string", Commands: stringCommands()},
		{Name: "bitmap", Commands: bitmapCommands()},
		{Name: "hash", Commands: hashCommands()},
		{Name: "set", Commands: setCommands()},
		{Name: "sorted-set", Commands: sortedSetCommands()},
		{Name: "list", Commands: listCommands()},
		{Name: "generic", Commands: keyCommands()},
		{Name: "generic", Commands: sortCommands()},
		{Name: "generic", Commands: expiryCommands()},
		{Name: "pubsub", Commands: publishCommands()},
		{Name: "scripting", Commands: scriptCommands()},
		{Name: "server", Commands: databaseCommands()},
		{Name: "connection", Commands: statelessCommands()},
	}
}

// Errors that several of these commands share.
const (
	errNotFloat = Error("ERR value is not a valid float")
	errNoKey    = Error("ERR no such key")
	errOverflow = Error("ERR increment or decrement would overflow")
)
