// Package push sends clients what they have not asked for just then: the messages of
// pub/sub, keyspace notifications, and the invalidations of CLIENT TRACKING. A port
// has a Hub, which posts them to the mailbox of each connection's Client.
package push

import (
	"sync/atomic"

	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/server/wire"
)

// A Host is what a Client needs of the connection that it is a part of.
type Host interface {
	// IsCurrent reports whether the node holds every write that has been acknowledged.
	IsCurrent() bool
	// InExec reports whether EXEC is writing its reply.
	InExec() bool
	// PushClient returns the client of the same port that has this id, or nil.
	PushClient(id int64) *Client
}

// A Client is one connection's subscriptions, tracking and mailbox.
type Client struct {
	*wire.Conn
	host    Host
	hub     *Hub
	session *machine.Session

	mailbox       mailbox
	delivered     signal.Wakeup // for the pacer
	subscriptions subscriptions
	tracking      tracking
	monitoring    bool
	rights        atomic.Pointer[acl.Rights] // nil for a user without limits
}

// NewClient returns a client that listens to nothing yet.
func (h *Hub) NewClient(conn *wire.Conn, session *machine.Session, host Host) *Client {
	session.Monitors = &h.monitors.count
	return &Client{Conn: conn, host: host, hub: h, session: session, delivered: signal.NewWakeup()}
}

// Subscribed reports whether the client has any subscription.
func (c *Client) Subscribed() bool { return c.subscriptions.count > 0 }

// Caching reports whether CLIENT CACHING covers the next command.
func (c *Client) Caching() bool { return c.tracking.caching }

// Reset ends the subscriptions, the tracking and MONITOR, and drops the undelivered pushes.
func (c *Client) Reset() {
	c.stopTracking()
	c.setMonitoring(false)
	for kind, names := range c.subscriptions.names {
		for name := range names {
			c.hub.unsubscribe(c, topic(kind), name, false)
		}
	}
	c.mailbox.take(c.Posted())
}

// Modes are a copy of a client's state, which other goroutines may read.
type Modes struct {
	Subscriptions       [topics]int
	Redirect            int64 // as CLIENT GETREDIR returns it
	Tracking, Broadcast bool
	Monitoring          bool
	tracker             *tracker
}

// Modes returns the client's present modes.
func (c *Client) Modes() Modes {
	tr := c.tracking.tracker
	m := Modes{Redirect: c.tracking.redirectID(), Tracking: tr != nil, Broadcast: tr != nil && tr.broadcast, Monitoring: c.monitoring, tracker: tr}
	for kind, names := range c.subscriptions.names {
		m.Subscriptions[kind] = len(names)
	}
	return m
}

// Subscribed reports whether the client had any subscription.
func (m *Modes) Subscribed() bool { return m.Subscriptions != [topics]int{} }

// RedirectBroken reports whether the client that gets the invalidations has gone.
func (m *Modes) RedirectBroken() bool { return m.Tracking && m.tracker.broken.Load() }
