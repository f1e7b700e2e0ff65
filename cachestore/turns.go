package cachestore

import (
	"encoding/binary"
	"slices"

	"github.com/corral-cache/corral/cachestore/claims"
	"github.com/corral-cache/corral/cachestore/guards"
)

// A turn is the way of one plain miss through its Budget. Where there is no room, the miss takes
// a ticket and waits in line. When its ticket comes up, it is read again and claims its key.
type turn struct {
	Budget
	gates []guards.Gate // narrowest first
}

// turn returns the turn of a key. Keys with the same call, unless that is 0, share one place.
func (cs Claims) turn(key []byte, call, ticket uint64) *turn {
	tn := &turn{Budget: cs.t.Guards().PlainBudget(key, call)}
	tn.load.Ticket = ticket
	slices.SortFunc(tn.guards, func(a, b *guards.Guard) int {
		if a.Outranks(&b.Rule, key) {
			return -1
		}
		return 1
	})
	for _, g := range tn.guards {
		tn.gates = append(tn.gates, g.Gates(&tn.load)...)
	}
	return tn
}

// stop returns the index of the first gate that is shut, or -1.
func (tn *turn) stop() int {
	return slices.IndexFunc(tn.gates, func(g guards.Gate) bool { return g.Shut(&tn.load, tn.t.Now, tn.t.Work) })
}

// join puts a ticket in line at the gates up to stop.
func (tn *turn) join(stop int, ticket uint64, until int64) {
	tn.load.Ticket, tn.load.Until = ticket, until
	for _, g := range tn.gates[:stop+1] {
		tn.t.Guards().edit(g.Guard, func() { g.Join(&tn.load, tn.t.Now) })
	}
}

// leave takes the claim's ticket out of every line, or gives up its place.
func (tn *turn) leave(c claims.Claim) {
	if c.State == claims.Loading {
		tn.Finish(c.Place)
		return
	}
	tn.load.Ticket = c.Place
	for _, g := range tn.gates {
		if g.InLine(&tn.load) {
			tn.t.Guards().edit(g.Guard, func() { g.Leave(&tn.load) })
		}
	}
}

// callNext wakes those whose turn has come because this one has ended.
func (tn *turn) callNext() {
	if !tn.t.store.changes.on {
		return
	}
	for _, g := range tn.gates {
		if ticket := g.Next(tn.t.Now); ticket != 0 {
			tn.t.notify(TicketKey(ticket), LoadEvent)
		}
	}
}

// TicketKey is the key of the Change that says that a ticket has come up.
func TicketKey(ticket uint64) []byte { return binary.BigEndian.AppendUint64(nil, ticket) }
