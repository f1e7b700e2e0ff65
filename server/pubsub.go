package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
)

func subscribeCommands() []local {
	const flags = commands.NoMulti // they reply once for each name
	return []local{
		declare("subscribe", "channel [channel ...]", -2, flags, subscribe(channels), "Listens to channels."),
		declare("unsubscribe", "[channel [channel ...]]", -1, flags, unsubscribe(channels), "Stops listening to these channels, or to all."),
		declare("psubscribe", "pattern [pattern ...]", -2, flags, subscribe(patterns), "Listens to the channels that match patterns."),
		declare("punsubscribe", "[pattern [pattern ...]]", -1, flags, unsubscribe(patterns), "Stops listening to these patterns, or to all."),
		declare("ssubscribe", "channel [channel ...]", -2, flags, subscribe(shardChannels), "Listens to the channels of SPUBLISH."),
		declare("sunsubscribe", "[channel [channel ...]]", -1, flags, unsubscribe(shardChannels), "Stops listening to these channels of SPUBLISH, or to all."),
	}
}

func pubsubCommands() []local {
	return []local{
		declare("pubsub|channels", "[pattern]", -2, 0, listChannels(channels), "Names the channels that have a subscriber on any node."),
		declare("pubsub|numsub", "[channel [channel ...]]", -2, 0, countSubscribers(channels), "Counts each channel's subscribers on all nodes."),
		declare("pubsub|numpat", "", 2, 0, countPatterns, "Counts the patterns that have a subscriber on any node."),
		declare("pubsub|shardchannels", "[pattern]", -2, 0, listChannels(shardChannels), "Is PUBSUB CHANNELS for SSUBSCRIBE."),
		declare("pubsub|shardnumsub", "[channel [channel ...]]", -2, 0, countSubscribers(shardChannels), "Is PUBSUB NUMSUB for SSUBSCRIBE."),
	}
}

func subscribe(kind topic) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		// Messages travel in the log. A node that is behind, or is replaying its log,
		// would hand out some that were published before this subscription.
		if c.port == c.srv.data && !c.batch.confirm().Current() {
			return commands.ErrClusterDown
		}
		if err := c.port.hub.subscribe(c, kind, args[1:]); err != nil {
			return err
		}
		c.deliver()
		return nil
	}
}

func unsubscribe(kind topic) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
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
			c.port.hub.unsubscribe(c, kind, name, true)
			c.deliver()
		}
		c.deliver()
		return nil
	}
}

// answerSubscriber answers a RESP2 subscriber, which cannot tell a reply from a
// message, and so may send few commands.
func (c *conn) answerSubscriber(req *commands.Request) {
	switch name := req.Cmd.Name; {
	case name == "quit" || name == "reset" || strings.HasSuffix(name, "subscribe"):
		c.runLocal(req)
	case name != "ping":
		c.out.Fail(fmt.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", name))
	case len(req.Args) > 2:
		c.out.Fail(req.Cmd.ErrArity())
	default:
		c.out.Texts("pong", string(slices.Concat(req.Args[1:]...)))
	}
}

func listChannels(kind topic) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		if len(args) > 3 {
			return commands.Error(fmt.Sprintf("ERR unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", args[1]))
		}
		c.port.hub.census.AwaitCopies()
		names := c.port.hub.census.Names(kind)
		if len(args) == 3 {
			glob, err := commands.CompileGlob(args[2])
			if err != nil {
				return err
			}
			names = slices.DeleteFunc(names, func(name string) bool { return !glob.Match([]byte(name)) })
		}
		c.out.Texts(names...)
		return nil
	}
}

func countSubscribers(kind topic) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		c.port.hub.census.AwaitCopies()
		c.out.Array(2 * len(args[2:]))
		for _, name := range args[2:] {
			c.out.Bulk(name)
			c.out.Count(c.port.hub.census.Count(kind, name))
		}
		return nil
	}
}

func countPatterns(c *conn, _ [][]byte) error {
	c.port.hub.census.AwaitCopies()
	c.out.Count(len(c.port.hub.census.Names(patterns)))
	return nil
}
