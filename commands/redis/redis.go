// Package redis has the handlers of Redis's commands, with a file for each family.
package redis

import "github.com/corral-cache/corral/commands"

// Families returns the commands, in the manual's order.
func Families() []commands.Family {
	return []commands.Family{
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
	errNotFloat = commands.Error("ERR value is not a valid float")
	errNoKey    = commands.Error("ERR no such key")
	errOverflow = commands.Error("ERR increment or decrement would overflow")
)
