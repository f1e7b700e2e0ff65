package server

import (
	"context"
	"time"

	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/admin"
	"github.com/corral-cache/corral/server/clients"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/push"
)

// host is a connection as the Host of its parts in clients, push and admin, whose
// interfaces explain these methods.
type host struct{ c *conn }

// The Sentinel port tells only of this node's own view, which is never behind.
func (h host) IsCurrent() bool { return h.c.port != h.c.srv.data || h.c.batch.confirm().Current() }

func (h host) InExec() bool { return h.c.tx.running }

func (h host) Commit(w machine.Write) (*machine.Result, error) { return h.c.commit(w) }

func (h host) Untimed() (resume func()) { return h.c.untimed() }

func (h host) SetReadOnly(on bool) { h.c.readOnly = on }

func (h host) Blocked() bool { return h.c.srv.waiting.Has(parked(h)) }

func (h host) Undelivered() int { return h.c.push.Posted() }

func (h host) NeedsLogin() bool { return !h.c.port.open }

func (h host) SetRights(rights *acl.Rights) { h.c.setRights(rights) }

func (h host) Sees(key []byte) bool { return h.c.push.Sees(key) }

func (h host) Role() string {
	if h.c.port != h.c.srv.data {
		return ""
	}
	return local.Either(admin.Leads(h.c.srv.backend.Status()), "master", "replica")
}

func (h host) Neighbors() (all []*clients.Client) {
	for _, other := range h.c.srv.connections() {
		if other.port == h.c.port {
			all = append(all, other.client)
		}
	}
	return all
}

func (h host) PushClient(id int64) *push.Client {
	if other := h.c.srv.connection(h.c.port, id); other != nil {
		return other.push
	}
	return nil
}

func (h host) Await(slow func(ctx context.Context)) {
	c := h.c
	ctx, cancel := context.WithCancel(c.srv.life)
	done := make(chan struct{})
	go func() {
		slow(ctx)
		close(done)
		cancel()
		c.Wake()
	}()
	for ctx.Err() == nil && !c.Gone && c.In.Err == nil {
		c.push.Deliver()
		c.Flush()
		c.Receive(time.Time{})
	}
	cancel()
	<-done
	c.batch.begin()
}
