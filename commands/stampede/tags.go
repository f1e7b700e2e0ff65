package stampede

import (
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/tags"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

const tagUsage = "[TAG tag [TAG tag ...]]"

func tagCommands() []commands.Command {
	return []commands.Command{
		{
			Name: "tag.del", Args: "tag [tag ...]", Arity: -2, Flags: commands.Writes, Run: tagDel,
			Summary: "Deletes all that carries one of the tags, and refuses the fills of loads in flight that name one.",
		},
		{
			Name: "tag.invalidate", Args: "tag [tag ...]", Arity: -2, Flags: commands.Writes, Run: tagInvalidate,
			Summary: "Turns all that carries one of the tags stale, and also the fills of loads in flight that name one.",
		},
		{
			Name: "tag.flush", Arity: 1, Flags: commands.Writes | commands.Audited, Run: tagFlush,
			Summary: "Does what TAG.DEL of every tag would do, in this database.",
		},
		{
			Name: "tag.list", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: tagList,
			Summary: "Returns the tags of a key's value or absent marker, in order.",
		},
	}
}

func checkTag(name []byte) error {
	if len(name) == 0 || len(name) > tags.MaxName {
		return commands.Errorf("ERR a tag must have 1 to %d bytes, and this one has %d", tags.MaxName, len(name))
	}
	return nil
}

// addTag reads the value of a TAG option.
func addTag(c *commands.Call, names [][]byte, name []byte) ([][]byte, error) {
	if err := c.Require(rules.V2, "TAG"); err != nil {
		return nil, err
	}
	if len(names) == tags.MaxPerValue {
		return nil, commands.Errorf("ERR a value can carry at most %d tags; use one wider tag in place of many", tags.MaxPerValue)
	}
	return append(names, name), checkTag(name)
}

func tagDel(c *commands.Call) error { return applyToTags(c, "TAG.DEL", tags.Delete) }

func tagInvalidate(c *commands.Call) error { return applyToTags(c, "TAG.INVALIDATE", tags.Invalidate) }

func applyToTags(c *commands.Call, command string, effect tags.Effect) error {
	if err := c.Require(rules.V2, command); err != nil {
		return err
	}
	for _, name := range c.Args[1:] {
		if err := checkTag(name); err != nil {
			return err
		}
	}
	changeTags(c, effect, c.Args[1:]...)
	return nil
}

func changeTags(c *commands.Call, effect tags.Effect, names ...[]byte) {
	c.DB.Tags().Apply(effect, names...)
	c.Note(meter.Note{Kind: meter.TagsChanged, N: int64(len(names))}, nil)
	c.OK()
}

func tagFlush(c *commands.Call) error {
	if err := c.Require(rules.V2, "TAG.FLUSH"); err != nil {
		return err
	}
	changeTags(c, tags.Delete, []byte{}) // the empty name stands for every tag
	return nil
}

func tagList(c *commands.Call) error {
	if err := c.Require(rules.V2, "TAG.LIST"); err != nil {
		return err
	}
	writeNames(c, c.DB.Tags().Of(c.Args[1]))
	return nil
}
