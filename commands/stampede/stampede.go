// Package stampede has the handlers of loads, tags, guards, filters and feeds. They parse and reply,
// and cachestore decides.
package stampede

import (
	"slices"

	"github.com/corral-cache/corral/commands"
)

// Families returns the commands, in the manual's order.
func Families() []commands.Family {
	return []commands.Family{
		{Name: "load", Commands: slices.Concat(loadCommands(), prefixCommands(), traitCommands())},
		{Name: "tag", Commands: tagCommands()},
		{Name: "guard", Commands: guardCommands()},
		{Name: "filter", Commands: filterCommands()},
		{Name: "feed", Commands: feedCommands()},
		{Name: "bf", Commands: append(bloomCommands(), dumpCommands()...)},
	}
}
