package server

import (
	"slices"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/admin"
	"github.com/corral-cache/corral/server/clients"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/push"
	"github.com/corral-cache/corral/server/sentinel"
	"github.com/corral-cache/corral/server/wire"
)

// A port is the commands that one listener takes, and who listens to its pushes.
type port struct {
	wire.Options
	handlers []handler // of the local commands, by Command.ID
	hub      *push.Hub
	gate     startGate
	audit    audit
	// free picks the commands that need no right, and with open no login either. It may be nil.
	free func(*commands.Command) bool
	open bool
}

func (p *port) opensToUsers(cmd *commands.Command) bool { return p.free != nil && p.free(cmd) }

func (p *port) opensToAll(cmd *commands.Command) bool { return p.open && p.opensToUsers(cmd) }

type handler func(c *conn, args [][]byte) error

// A family is a list of local commands, with their handlers by name.
type family struct {
	commands.Family
	handlers map[string]handler
}

// bind makes a family of commands that work on one part of a connection.
func bind[C any](name string, part func(*conn) C, lists ...[]local.Command[C]) family {
	f := family{commands.Family{Name: name}, map[string]handler{}}
	for _, cmd := range slices.Concat(lists...) {
		f.Commands = append(f.Commands, cmd.Command)
		f.handlers[cmd.Name] = func(c *conn, args [][]byte) error { return cmd.Handle(part(c), args) }
	}
	return f
}

func wholeConn(c *conn) *conn            { return c }
func clientPart(c *conn) *clients.Client { return c.client }
func pushPart(c *conn) *push.Client      { return c.push }
func adminPart(c *conn) *admin.Client    { return c.admin }

func dataPort() *port {
	p := newPort(machine.Families(),
		bind("transactions", wholeConn, transactionCommands()),
		bind("connection", clientPart, clients.HandshakeCommands),
		bind("connection", wholeConn, resetCommands),
		bind("connection", clientPart, clients.Commands),
		bind("connection", wholeConn, controlCommands),
		bind("connection", pushPart, push.TrackingCommands),
		bind("pubsub", pushPart, push.SubscribeCommands, push.PubsubCommands),
		bind("server", adminPart, admin.InfoCommands, admin.DiagnoseCommands, admin.SlowCommands,
			admin.ConfigCommands, admin.IntrospectionCommands, admin.SaveCommands),
		bind("server", pushPart, push.MonitorCommands),
		bind("server", clientPart, clients.ACLCommands),
		bind("cluster", adminPart, admin.ReplicationCommands, admin.RaftCommands),
	)
	p.gate.closed.Store(true)
	return p
}

func sentinelPort(s *sentinel.Sentinel) *port {
	p := newPort(nil,
		bind("connection", clientPart, s.HangingUp(clients.HandshakeCommands)),
		bind("connection", wholeConn, resetCommands),
		bind("connection", clientPart, s.HangingUp(clients.Commands)),
		bind("connection", pushPart, push.TrackingCommands),
		bind("pubsub", pushPart, push.SubscribeCommands),
		bind("server", adminPart, admin.IntrospectionCommands),
		bind("sentinel", adminPart, s.Commands()),
	)
	p.free = sentinel.Discovers
	return p
}

// Commands returns the table of all that the data port answers.
func Commands() *commands.Table { return dataPort().Table }

// SentinelCommands returns the table of all that the Sentinel port answers.
func SentinelCommands() *commands.Table { return sentinelPort(new(sentinel.Sentinel)).Table }

func newPort(families []commands.Family, locals ...family) *port {
	for _, f := range locals {
		families = append(families, f.Family)
	}
	p := &port{Options: wire.Options{Table: commands.NewTable(families)}}
	p.handlers, p.audit = make([]handler, len(p.Table.All)), newAudit(p.Table)
	for _, f := range locals {
		for name, handle := range f.handlers {
			p.handlers[p.Table.Find(name).ID] = handle
		}
	}
	return p
}
