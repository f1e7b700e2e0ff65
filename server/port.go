package server

import (
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/pubsub"
)

// A local command is answered by the server: it concerns the connection or the
// node, and is never logged. Its handler writes the reply or returns the error.
type local struct {
	commands.Command
	run func(c *conn, args [][]byte) error
}

// A port is the commands that one listener takes, and who listens to its pushes.
type port struct {
	table    *commands.Table
	handlers []func(*conn, [][]byte) error // by Command.ID
	hub      hub
	tracking trackingTable
	gate     startGate
}

type localFamily struct {
	name     string
	commands []local
}

func dataPort() *port {
	p := newPort(machine.Families(), []localFamily{
		{"transactions", transactionCommands()},
		{"connection", handshakeCommands()},
		{"connection", clientCommands()},
		{"connection", controlCommands()},
		{"connection", trackingCommands()},
		{"pubsub", subscribeCommands()},
		{"pubsub", pubsubCommands()},
		{"server", infoCommands()},
		{"server", lookingCommands()},
		{"server", slowCommands()},
		{"server", configCommands()},
		{"server", introspectionCommands()},
		{"server", saveCommands()},
		{"cluster", replicationCommands()},
		{"cluster", raftCommands()},
	})
	p.gate.closed.Store(true)
	return p
}

// Commands returns the table of all that the data port answers.
func Commands() *commands.Table { return dataPort().table }

func newPort(families []commands.Family, locals []localFamily) *port {
	for _, family := range locals {
		declared := commands.Family{Name: family.name}
		for _, l := range family.commands {
			declared.Commands = append(declared.Commands, l.Command)
		}
		families = append(families, declared)
	}
	p := &port{table: commands.NewTable(families), hub: hub{census: new(pubsub.Census)}}
	p.handlers = make([]func(*conn, [][]byte) error, len(p.table.All))
	for _, family := range locals {
		for _, l := range family.commands {
			p.handlers[p.table.Find(l.Name).ID] = l.run
		}
	}
	return p
}

// declare shortens the declaration of a local command.
func declare(name, args string, arity int, flags commands.Flags, run func(*conn, [][]byte) error, summary string) local {
	return local{commands.Command{Name: name, Args: args, Arity: arity, Flags: flags | commands.NoScript, Summary: summary}, run}
}
