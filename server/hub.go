package server

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/redis"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/pubsub"
)

const (
	maxSubscribed        = 128 << 20 // bytes of subscriptions on a node
	subscriptionOverhead = 256
	// maxEffort bounds the handing out of one log entry's messages, for which the
	// writer waits. A subscriber counts as one, and so does a pattern that is tried.
	maxEffort = 1 << 25
)

type topic = pubsub.Topic

const (
	channels      = pubsub.Channel
	patterns      = pubsub.Pattern
	shardChannels = pubsub.ShardChannel
	topics        = pubsub.Topics
)

// verb puts the topic's letter before a word: "psubscribe", "smessage".
func verb(t topic, word string) string { return [topics]string{"", "p", "s"}[t] + word }

// subscriptions are a connection's own record of what it listens to.
type subscriptions struct {
	names [topics]set[string]
	count int
	// unshared is set while a confirmation waits to be sent, of a change that other nodes may not know of yet.
	unshared bool
}

// A hub hands messages to the subscribers on one port. Its lock comes after the
// machine's.
type hub struct {
	census *pubsub.Census
	size   atomic.Int64
	// These concern the present log entry.
	effort  atomic.Int64
	dropped bool // its subscribers have been closed; guarded by the machine's lock

	mu          sync.Mutex
	subscribers [topics]map[string]set[*conn]
	patterns    pubsub.Patterns
}

func (h *hub) listening() bool { return h.size.Load() > 0 }

// subscribe adds all the subscriptions, or none. Each is confirmed through the
// mailbox with the hub locked, so that no message comes before its confirmation.
func (h *hub) subscribe(c *conn, kind topic, names [][]byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.admit(names); err != nil {
		return err
	}
	if kind == patterns {
		if err := h.patterns.Add(names); err != nil {
			return err
		}
	}
	own := &c.subscriptions
	if h.subscribers[kind] == nil {
		h.subscribers[kind] = map[string]set[*conn]{}
	}
	if own.names[kind] == nil {
		own.names[kind] = set[string]{}
	}
	for _, arg := range names {
		name := string(arg)
		if join(h.subscribers[kind], name, c) {
			own.names[kind][name] = struct{}{}
			own.count++
			own.unshared = true
			h.census.Set(kind, name, len(h.subscribers[kind][name]))
			h.size.Add(int64(len(name) + subscriptionOverhead))
		}
		c.confirmSubscription(kind, "subscribe", &name)
	}
	return nil
}

func (h *hub) admit(names [][]byte) error {
	size := int(h.size.Load())
	for _, name := range names {
		size += len(name) + subscriptionOverhead
		if err := redis.CheckChannel(name); err != nil {
			return err
		}
	}
	if size > maxSubscribed {
		return commands.Error("OVERLOADED the node's limit of 128 MiB of subscriptions is reached")
	}
	return nil
}

// unsubscribe ends a subscription. No message comes after its confirmation.
func (h *hub) unsubscribe(c *conn, kind topic, name string, confirm bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	own := &c.subscriptions
	if _, subscribed := own.names[kind][name]; subscribed {
		leave(h.subscribers[kind], name, c)
		left := len(h.subscribers[kind][name])
		if kind == patterns && left == 0 {
			h.patterns.Remove(name)
		}
		h.census.Set(kind, name, left)
		own.unshared = own.unshared || confirm
		delete(own.names[kind], name)
		own.count--
		h.size.Add(-int64(len(name) + subscriptionOverhead))
	}
	if confirm {
		c.confirmSubscription(kind, "unsubscribe", &name)
	}
}

func (c *conn) confirmSubscription(kind topic, what string, name *string) {
	shards := len(c.subscriptions.names[shardChannels])
	c.post(newPush(anyProtocol, 3, func(w *resp.Writer) {
		w.RESP3 = c.out.RESP3
		if w.Text(verb(kind, what)); name == nil {
			w.Null()
		} else {
			w.Text(*name)
		}
		if kind == shardChannels {
			w.Count(shards)
		} else {
			w.Count(c.subscriptions.count - shards)
		}
	}))
}

// audience yields each group that hears a channel, and the items that come before
// the channel's name in its messages.
func (h *hub) audience(kind topic, channel []byte) iter.Seq2[set[*conn], []string] {
	return func(yield func(set[*conn], []string) bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		group := h.subscribers[kind][string(channel)]
		if group != nil && !yield(group, []string{verb(kind, "message")}) || kind == shardChannels {
			return
		}
		for name := range h.patterns.Matching(channel, &h.effort) {
			if !yield(h.subscribers[patterns][name], []string{"pmessage", name}) {
				return
			}
		}
	}
}

func (h *hub) beginEntry() {
	h.census.BeginEntry()
	if h.effort.Load() != 0 {
		h.effort.Store(0)
		h.dropped = false
	}
}

// overworked reports whether the rest of the entry's messages are to be left out.
// Subscriptions are a node's own, so no command can be refused for them.
func (h *hub) overworked() bool { return h.effort.Load() > maxEffort }

// publish copies the message once, however many patterns it matches.
func (h *hub) publish(kind topic, channel, message []byte) {
	var shared resp.Writer
	for group, lead := range h.audience(kind, channel) {
		if shared.Buf == nil {
			shared.Bulk(channel)
			shared.Bulk(message)
		}
		p := &push{lead: lead, items: 2, body: shared.Buf}
		for c := range group {
			c.post(p)
		}
		h.effort.Add(int64(len(group)))
	}
}

// receivers counts the messages that publish would post, here and on the other nodes.
func (h *hub) receivers(kind topic, channel []byte) int {
	n := h.census.ReceiversElsewhere(kind, channel)
	if h.overworked() {
		return n
	}
	for group := range h.audience(kind, channel) {
		n += len(group)
	}
	return n
}

// distinct counts the channels or patterns that have a subscriber on this node.
func (h *hub) distinct(kind topic) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.subscribers[kind])
}

func (h *hub) listeners() []*conn {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := set[*conn]{}
	for _, groups := range h.subscribers {
		for _, group := range groups {
			maps.Copy(all, group)
		}
	}
	return slices.Collect(maps.Keys(all))
}
