package commands

import (
	"slices"

	"github.com/corral-cache/corral/cachestore"
)

// AllKeys returns every key among args, with those that options name. It is for
// COMMAND GETKEYS: routing and the checks before the log use only Keys.
func (cmd *Command) AllKeys(args [][]byte) [][]byte {
	keys := slices.Collect(cmd.Keys.In(args))
	if cmd.OptionKey == nil {
		return keys
	}
	if key, named := cmd.OptionKey(cmd, args); named {
		keys = append(keys, key)
	}
	return keys
}

// HasMovableKeys reports whether the places of the keys depend on the arguments.
func (cmd *Command) HasMovableKeys() bool { return cmd.Keys.Count != 0 || cmd.OptionKey != nil }

// sortDestination finds the key of SORT's last STORE. As in Redis, it passes
// over what it does not understand.
func sortDestination(_ *Command, args [][]byte) ([]byte, bool) {
	var q sortQuery
	for o := options(args[2:]); len(o) > 0; {
		left := len(o)
		_ = q.parseOption(&o, true)
		if len(o) == left {
			o.next()
		}
	}
	return q.destination, q.stores
}

// askedFilter finds the key of GETORLOCK's FILTER.
func askedFilter(cmd *Command, args [][]byte) ([]byte, bool) {
	var ask cachestore.Ask
	_, _ = parseAsk(&Call{Cmd: cmd, Args: args}, &ask) // GETKEYS does not judge the other options
	return ask.Filter, ask.Filter != nil
}
