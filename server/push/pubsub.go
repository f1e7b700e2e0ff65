package push

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
)

// SubscribeCommands reply once for each name, so a transaction cannot hold them.
var SubscribeCommands = []local.Command[*Client]{
	local.Declare("subscribe", "channel [channel ...]", -2, commands.NoMulti, subscribe(channels), "Listens to channels."),
	local.Declare("unsubscribe", "[channel [channel ...]]", -1, commands.NoMulti, unsubscribe(channels), "Stops listening to these channels, or to all."),
	local.Declare("psubscribe", "pattern [pattern ...]", -2, commands.NoMulti, subscribe(patterns), "Listens to the channels that match patterns."),
	local.Declare("punsubscribe", "[pattern [pattern ...]]", -1, commands.NoMulti, unsubscribe(patterns), "Stops listening to these patterns, or to all."),
	local.Declare("ssubscribe", "channel [channel ...]", -2, commands.NoMulti, subscribe(shardChannels), "Listens to the channels of SPUBLISH."),
	local.Declare("sunsubscribe", "[channel [channel ...]]", -1, commands.NoMulti, unsubscribe(shardChannels), "Stops listening to these channels of SPUBLISH, or to all."),
}

// PubsubCommands count the subscribers of the whole cluster.
var PubsubCommands = []local.Command[*Client]{
	local.Declare("pubsub|channels", "[pattern]", -2, 0, listChannels(channels), "Names the channels that have a subscriber on any node."),
	local.Declare("pubsub|numsub", "[channel [channel ...]]", -2, 0, countSubscribers(channels), "Counts each channel's subscribers on all nodes."),
	local.Declare("pubsub|numpat", "", 2, 0, countPatterns, "Counts the patterns that have a subscriber on any node."),
	local.Declare("pubsub|shardchannels", "[pattern]", -2, 0, listChannels(shardChannels), "Is PUBSUB CHANNELS for SSUBSCRIBE."),
	local.Declare("pubsub|shardnumsub", "[channel [channel ...]]", -2, 0, countSubscribers(shardChannels), "Is PUBSUB NUMSUB for SSUBSCRIBE."),
}

func subscribe(kind topic) func(*Client, [][]byte) error {
	return func(c *Client, args [][]byte) error {
		// Messages travel in the log. A node that is behind, or is replaying its log,
		// would hand out some that were published before this subscription.
		if !c.host.IsCurrent() {
			return commands.ErrClusterDown
		}
		if err := c.hub.subscribe(c, kind, args[1:]); err != nil {
			return err
		}
		c.Deliver()
		return nil
	}
}

func unsubscribe(kind topic) func(*Client, [][]byte) error {
	return func(c *Client, args [][]byte) error {
		var names []string
		for _, name := range args[1:] {
			names = append(names, string(name))
		}
		if len(names) == 0 {
			names = slices.Sorted(maps.Keys(c.subscriptions.names[kind]))
		}
		if len(names) == 0 {
			c.confirmSubscription(kind, "unsubscribe", nil)
		}
		for _, name := range names {
			c.hub.unsubscribe(c, kind, name, true)
			c.Deliver()
		}
		c.Deliver()
		return nil
	}
}

// AnswerSubscriber answers a RESP2 subscriber, which cannot tell a reply from a message,
// and so may send few commands. It returns false for those that are to run as usual.
func (c *Client) AnswerSubscriber(req *commands.Request) bool {
	switch name := req.Cmd.Name; {
	case name == "quit" || name == "reset" || strings.HasSuffix(name, "subscribe"):
		return false
	case name != "ping":
		c.Out.Fail(fmt.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", name))
	case len(req.Args) > 2:
		c.Out.Fail(req.Cmd.ErrArity())
	default:
		c.Out.Texts("pong", string(slices.Concat(req.Args[1:]...)))
	}
	return true
}

func listChannels(kind topic) func(*Client, [][]byte) error {
	return func(c *Client, args [][]byte) error {
		if len(args) > 3 {
			return commands.Error(fmt.Sprintf("ERR unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", args[1]))
		}
		c.hub.census.AwaitCopies()
		names := c.hub.census.Names(kind)
		if len(args) == 3 {
			glob, err := commands.CompileGlob(args[2])
			if err != nil {
				return err
			}
			names = slices.DeleteFunc(names, func(name string) bool { return !glob.Match([]byte(name)) })
		}
		c.Out.Texts(names...)
		return nil
	}
}

func countSubscribers(kind topic) func(*Client, [][]byte) error {
	return func(c *Client, args [][]byte) error {
		c.hub.census.AwaitCopies()
		c.Out.Array(2 * len(args[2:]))
		for _, name := range args[2:] {
			c.Out.Bulk(name)
			c.Out.Count(c.hub.census.Count(kind, name))
		}
		return nil
	}
}

func countPatterns(c *Client, _ [][]byte) error {
	c.hub.census.AwaitCopies()
	c.Out.Count(len(c.hub.census.Names(patterns)))
	return nil
}
