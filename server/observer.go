package server

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/server/push"
	"github.com/corral-cache/corral/server/waiting"
)

// observer passes the machine's changes on to the parts of the server that need them.
type observer struct{ *Server }

func (o observer) Listening() bool { return o.data.hub.BeginEntry() || o.waiting.Len() > 0 }

func (o observer) Changed(changes []cachestore.Change, owner any, keys *cachestore.Txn) {
	var author *push.Client
	var popper waiting.Client
	if c, ok := owner.(*conn); ok {
		author, popper = c.push, parked{c}
	}
	// Tracking goes first, since the waiters that are answered now have seen these changes.
	o.data.hub.Invalidate(changes, author)
	o.waiting.Changed(changes, popper, keys)
	o.data.hub.Changed(changes, keys)
}

func (o observer) EndEntry() { o.data.hub.EndEntry() }

func (o observer) Replaced() {
	o.waiting.WakeAll()
	o.data.hub.Disconnect()
}

func (o observer) Receivers(event string, channel []byte) int {
	return o.data.hub.Receivers(event, channel)
}

// watchCluster passes changes of leader and quorum on to the clients that need them.
func (s *Server) watchCluster() {
	for hadQuorum := false; ; {
		changed := s.backend.Changed()
		status := s.backend.Status()
		if hadQuorum && !status.Quorum {
			s.data.hub.Disconnect()
			s.waiting.EndHolds()
		}
		hadQuorum = status.Quorum
		s.isMember.Store(status.Withheld == nil)
		select {
		case <-changed:
		case <-s.life.Done():
			return
		}
	}
}
