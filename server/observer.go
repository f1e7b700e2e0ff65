package server

import (
	"github.com/corral-cache/corral/cachestore"
)

// observer passes the machine's changes on to the parts of the server that need them.
type observer struct{ *Server }

func (o observer) Listening() bool {
	o.data.hub.beginEntry()
	return o.waiting.Len() > 0 || o.data.tracking.count.Load() > 0 || o.data.hub.listening()
}

func (o observer) Changed(changes []cachestore.Change, owner any, keys *cachestore.Txn) {
	// Tracking goes first, since the waiters that are answered now have seen these changes.
	author, _ := owner.(*conn)
	o.data.tracking.changed(changes, author)
	o.waiting.Changed(changes, keys)
	if !o.data.hub.changed(changes, keys) {
		o.dropSubscribers()
	}
}

// dropSubscribers closes them all, so that none goes on unaware of a gap.
func (o observer) dropSubscribers() {
	if o.data.hub.dropped {
		return
	}
	o.data.hub.dropped = true
	o.log.Warn("closing the subscribers, since one commit's messages are over the limit of deliveries and pattern matches")
	for _, c := range o.data.hub.listeners() {
		c.mailbox.close()
		go c.kill()
	}
}

func (o observer) Replaced() {
	o.waiting.WakeAll()
	o.data.hangUp()
}

func (o observer) Receivers(event string, channel []byte) int {
	if event == cachestore.ShardPublishEvent {
		return o.data.hub.receivers(shardChannels, channel)
	}
	return o.data.hub.receivers(channels, channel)
}
