package redis

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
)

// maxChannel leaves room for the notifications of the longest key.
const maxChannel = table.MaxKey + 1024

// A message goes through the log, which gives every node's subscribers the same
// messages in the same order, each in its place among the writes.
func publishCommands() []commands.Command {
	return []commands.Command{
		{
			Name: "publish", Args: "channel message", Arity: 3, Flags: commands.Writes | commands.LocalReply, Run: publishAs(cachestore.PublishEvent),
			Summary: "Sends a message to the subscribers on every node. Returns how many there are; in a script, 0.",
		},
		{
			Name: "spublish", Args: "channel message", Arity: 3, Flags: commands.Writes | commands.LocalReply, Run: publishAs(cachestore.ShardPublishEvent),
			Summary: "Is PUBLISH for the channels of SSUBSCRIBE.",
		},
	}
}

// CheckChannel refuses a name that is too long.
func CheckChannel(name []byte) error {
	if len(name) > maxChannel {
		return commands.Errorf("ERR a channel of %d bytes is over the limit of %d", len(name), maxChannel)
	}
	return nil
}

func publishAs(event string) func(*commands.Call) error {
	return func(c *commands.Call) error {
		channel := c.Args[1]
		if err := CheckChannel(channel); err != nil {
			return err
		}
		c.DB.Publish(event, channel, c.Args[2])
		// The count differs from node to node, so a script must not see it.
		if c.Host.Receivers != nil && c.Client != nil && c.Logged == c.Cmd {
			c.Count(c.Host.Receivers(event, channel))
		} else {
			c.Count(0)
		}
		return nil
	}
}
