package stampede

import (
	"cmp"
	"slices"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/commands"
)

const errNoFilter = commands.Error("ERR not found")

// bloomCommands are RedisBloom's. The adds are not flagged Grows: most need no
// memory, and one that is refused must reach the filter, to mark it incomplete.
func bloomCommands() []commands.Command {
	return []commands.Command{
		{
			Name: "bf.reserve", Args: "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
			Arity: -4, Keys: commands.OneKey, Flags: commands.MayWrite, Run: reserveFilter,
			Summary: "Creates an empty filter.",
		},
		{
			Name: "bf.add", Args: "key item", Arity: 3, Keys: commands.OneKey, Flags: commands.Writes, Run: addItem,
			Summary: "Adds an item to a filter, which it creates if need be. Returns whether the item was new.",
		},
		{
			Name: "bf.madd", Args: "key item [item ...]", Arity: -3, Keys: commands.OneKey, Flags: commands.Writes, Run: addItems,
			Summary: "BF.ADD for several items.",
		},
		{
			Name:  "bf.insert",
			Args:  "key [CAPACITY capacity] [ERROR error_rate] [EXPANSION expansion] [NOCREATE] [NONSCALING] <ITEMS item [item ...]>",
			Arity: -4, Keys: commands.OneKey, Flags: commands.MayWrite, Run: insertItems,
			Summary: "BF.MADD, with options for the filter that it creates.",
		},
		{
			Name: "bf.exists", Args: "key item", Arity: 3, Keys: commands.OneKey, Flags: commands.Reads, Run: hasItems,
			Summary: "Returns whether an item was probably added. A missing filter has none, so gate with BF.CHECK.",
		},
		{
			Name: "bf.mexists", Args: "key item [item ...]", Arity: -3, Keys: commands.OneKey, Flags: commands.Reads, Run: forEachItem(hasItems),
			Summary: "BF.EXISTS for several items.",
		},
		{
			Name: "bf.card", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: countItems,
			Summary: "Counts the adds that found their item new.",
		},
		{
			Name: "bf.info", Args: "key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION|ERROR]", Arity: -2, Keys: commands.OneKey, Flags: commands.Reads, Run: filterInfo,
			Summary: "Describes a filter.",
		},
	}
}

// filterCommands are Corral's own.
func filterCommands() []commands.Command {
	return append([]commands.Command{
		{
			Name: "bf.check", Args: "key item", Arity: 3, Keys: commands.OneKey, Flags: commands.Reads | commands.Fallback, Run: checkItems,
			Summary: "Returns 0 if an item is certainly absent, and 1 if it may exist or the filter is missing, incomplete or out of date.",
		},
		{
			Name: "bf.mcheck", Args: "key item [item ...]", Arity: -3, Keys: commands.OneKey, Flags: commands.Reads | commands.Fallback, Run: forEachItem(checkItems),
			Summary: "BF.CHECK for several items.",
		},
	}, rebuildCommands()...)
}

// forEachItem puts the replies that run writes, one an item, in an array.
func forEachItem(run func(*commands.Call) error) func(*commands.Call) error {
	return func(c *commands.Call) error {
		c.Array(len(c.Args) - 2)
		return run(c)
	}
}

func hasItems(c *commands.Call) error {
	filter, err := c.Filter(c.Args[1])
	for _, item := range c.Args[2:] {
		c.Bool(filter != nil && c.Checked(filter.Has(item)))
	}
	return err
}

// checkItems rules nothing out on a node that may have missed an add.
func checkItems(c *commands.Call) (err error) {
	var filter *bloomstore.Filter
	if c.View.Current() {
		filter, err = c.Filter(c.Args[1])
	}
	behind := filter != nil && c.DB.Feeds().Behind(c.Args[1])
	for _, item := range c.Args[2:] {
		c.Flag(filter == nil || c.Checked(behind || filter.MayContain(item)))
	}
	return err
}

func countItems(c *commands.Call) error {
	filter, err := c.Filter(c.Args[1])
	if filter == nil {
		c.Int(0)
		return err
	}
	c.Int(filter.Count())
	return nil
}

// A filterField is one line of BF.INFO.
type filterField struct {
	keyword, label string
	write          func()
}

// filterFields returns RedisBloom's fields, and last the error rate. That is
// given only when it is asked for, since go-redis fails on a label that it does
// not know.
func filterFields(c *commands.Call, f *bloomstore.Filter) []filterField {
	return []filterField{
		{"capacity", "Capacity", func() { c.Int(f.Capacity()) }},
		{"size", "Size", func() { c.Int(f.Size()) }},
		{"filters", "Number of filters", func() { c.Count(f.Layers()) }},
		{"items", "Number of items inserted", func() { c.Int(f.Count()) }},
		{"expansion", "Expansion rate", func() {
			if f.Spec().Expansion == 0 {
				c.Null()
			} else {
				c.Int(f.Spec().Expansion)
			}
		}},
		{"error", "Error rate", func() { c.Double(f.Spec().ErrorRate) }},
	}
}

func filterInfo(c *commands.Call) error {
	if len(c.Args) > 3 {
		return c.Cmd.ErrArity()
	}
	filter, err := c.Filter(c.Args[1])
	if filter == nil {
		return cmp.Or[error](err, errNoFilter)
	}
	fields := filterFields(c, filter)
	if len(c.Args) == 2 {
		labelled(c, fields[:len(fields)-1])
		return nil
	}
	i := slices.IndexFunc(fields, func(field filterField) bool { return commands.Is(c.Args[2], field.keyword) })
	switch {
	case i < 0:
		return commands.Error("Invalid information value")
	case c.RESP3:
		labelled(c, fields[i:i+1])
	default:
		c.Array(1)
		fields[i].write()
	}
	return nil
}

func labelled(c *commands.Call, fields []filterField) {
	c.Map(len(fields))
	for _, field := range fields {
		c.Simple(field.label)
		field.write()
	}
}
