package push

import (
	"cmp"
	"iter"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/commands/redis"
	"github.com/corral-cache/corral/commands/resp"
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
}

// A Hub hands messages to the subscribers on one port, and invalidations to its
// tracking clients. Its lock comes after the machine's.
type Hub struct {
	tracking trackingTable
	monitors monitors
	pacer    pacer
	log      *slog.Logger
	census   *pubsub.Census
	size     atomic.Int64
	// These concern the present log entry.
	effort    atomic.Int64
	dropped   bool // its subscribers have been closed; guarded by the machine's lock
	gathering gathering

	mu          sync.Mutex
	subscribers [topics]map[string]set[*Client]
	patterns    pubsub.Patterns
}

// NewHub returns a hub that counts its subscribers in census, or by itself for nil.
func NewHub(census *pubsub.Census, log *slog.Logger) *Hub {
	return &Hub{census: cmp.Or(census, new(pubsub.Census)), log: log, pacer: pacer{processors: runtime.GOMAXPROCS(0)}}
}

// BeginEntry is called before each log entry, and reports whether anyone listens.
func (h *Hub) BeginEntry() bool {
	h.census.BeginEntry()
	if h.effort.Load() != 0 {
		h.effort.Store(0)
		h.dropped = false
	}
	return h.tracking.count.Load() > 0 || h.size.Load() > 0
}

// subscribe adds all the subscriptions, or none. Each is confirmed through the
// mailbox with the hub locked, so that no message comes before its confirmation.
func (h *Hub) subscribe(c *Client, kind topic, names [][]byte) error {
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
		h.subscribers[kind] = map[string]set[*Client]{}
	}
	if own.names[kind] == nil {
		own.names[kind] = set[string]{}
	}
	for _, arg := range names {
		name := string(arg)
		if join(h.subscribers[kind], name, c) {
			own.names[kind][name] = struct{}{}
			own.count++
			c.BeforeSend = h.census.AwaitShared // every node counts a client that has its confirmation
			h.census.Set(kind, name, len(h.subscribers[kind][name]))
			h.size.Add(int64(len(name) + subscriptionOverhead))
		}
		c.confirmSubscription(kind, "subscribe", &name)
	}
	return nil
}

func (h *Hub) admit(names [][]byte) error {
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
func (h *Hub) unsubscribe(c *Client, kind topic, name string, confirm bool) {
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
		if confirm {
			c.BeforeSend = h.census.AwaitShared
		}
		delete(own.names[kind], name)
		own.count--
		h.size.Add(-int64(len(name) + subscriptionOverhead))
	}
	if confirm {
		c.confirmSubscription(kind, "unsubscribe", &name)
	}
}

func (c *Client) confirmSubscription(kind topic, what string, name *string) {
	shards := len(c.subscriptions.names[shardChannels])
	c.post(newMessage(anyProtocol, 3, func(w *resp.Writer) {
		w.RESP3 = c.Out.RESP3
		w.Text(verb(kind, what))
		if name == nil {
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

// audience yields each group that hears a channel.
func (h *Hub) audience(kind topic, channel []byte) iter.Seq2[subscription, set[*Client]] {
	return func(yield func(subscription, set[*Client]) bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		group := h.subscribers[kind][string(channel)]
		if group != nil && !yield(subscription{kind, string(channel)}, group) || kind == shardChannels {
			return
		}
		for name := range h.patterns.Matching(channel, &h.effort) {
			if !yield(subscription{patterns, name}, h.subscribers[patterns][name]) {
				return
			}
		}
	}
}

// lead returns the items that come before the channel's name in a group's messages.
func (s subscription) lead() []string {
	if s.kind == patterns {
		return []string{"pmessage", s.name}
	}
	return []string{verb(s.kind, "message")}
}

// overEffort reports whether the rest of the entry's messages are to be left out.
// The command cannot be refused in their place, since other nodes have other subscribers.
func (h *Hub) overEffort() bool { return h.effort.Load() > maxEffort }

// Publish posts a message that is not from the log.
func (h *Hub) Publish(kind topic, channel, text []byte) {
	h.address(kind, channel, text, func(_ subscription, group set[*Client], p *message) { postTo(group, p, nil) })
}

// publish posts or gathers one of the present entry's messages. One that is about a key, which
// is then not nil, is kept from those who may not read it.
func (h *Hub) publish(kind topic, channel, text, key []byte) {
	h.address(kind, channel, text, func(to subscription, group set[*Client], p *message) {
		if len(group) >= minPaced || h.gathering.messages != nil {
			h.gathering.add(to, p, key)
		} else {
			postTo(group, p, key)
		}
	})
	if h.gathering.size >= maxGathered {
		h.postBundles()
	}
}

// address makes a message for each group. It copies the text once, however many patterns match.
func (h *Hub) address(kind topic, channel, text []byte, send func(subscription, set[*Client], *message)) {
	var shared resp.Writer
	for to, group := range h.audience(kind, channel) {
		if shared.Buf == nil {
			shared.Bulk(channel)
			shared.Bulk(text)
		}
		send(to, group, &message{lead: to.lead(), items: 2, body: shared.Buf})
		h.effort.Add(int64(len(group)))
	}
}

func postTo(group set[*Client], p *message, key []byte) {
	for c := range group {
		if key == nil || c.Sees(key) {
			c.post(p)
		}
	}
}

// Receivers counts the messages that an event would post, here and on the other nodes.
func (h *Hub) Receivers(event string, channel []byte) int {
	kind := channels
	if event == cachestore.ShardPublishEvent {
		kind = shardChannels
	}
	n := h.census.ReceiversElsewhere(kind, channel)
	if h.overEffort() {
		return n
	}
	for _, group := range h.audience(kind, channel) {
		n += len(group)
	}
	return n
}

// Stats are a hub's figures for INFO.
type Stats struct {
	Names                 [topics]int // that have a subscriber on this node
	Trackers, TrackedKeys int
}

// Stats returns the present figures.
func (h *Hub) Stats() Stats {
	stats := Stats{Trackers: int(h.tracking.count.Load()), TrackedKeys: h.tracking.readers.count()}
	h.mu.Lock()
	defer h.mu.Unlock()
	for kind, names := range h.subscribers {
		stats.Names[kind] = len(names)
	}
	return stats
}

// Disconnect closes the connections that rely on pushes, once some may have been
// missed. Their clients then drop what they have cached, and connect again.
func (h *Hub) Disconnect() {
	for _, c := range append(h.tracking.listeners(), h.listeners()...) {
		go c.Kill()
	}
}

// dropSubscribers closes them all, so that none goes on unaware of a gap.
func (h *Hub) dropSubscribers() {
	if h.dropped {
		return
	}
	h.dropped = true
	h.log.Warn("closing the subscribers, since one commit's messages are over the limit of deliveries and pattern matches")
	for _, c := range h.listeners() {
		c.CloseMailbox()
		go c.Kill()
	}
}

func (h *Hub) listeners() []*Client {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := set[*Client]{}
	for _, groups := range h.subscribers {
		for _, group := range groups {
			maps.Copy(all, group)
		}
	}
	return slices.Collect(maps.Keys(all))
}
