package server

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
)

// errLoading has Redis's words, since some clients match them whole.
const errLoading = commands.Error("LOADING Redis is loading the dataset in memory")

// A startGate keeps commands from a node that has yet to recover its data, or is loading a leader's snapshot.
type startGate struct {
	closed atomic.Bool // until the node has first been current
}

// refuses reports whether a command gets errLoading. It holds the command while
// the node is starting, so that a quick start is only a short wait.
func (g *startGate) refuses(s *Server, cmd *commands.Command) bool {
	for g.closed.Load() {
		changed := s.backend.Changed()
		status := s.backend.Status()
		switch status.Phase {
		case commands.Loading:
			return !answersWhileLoading(cmd)
		case commands.Serving:
			if !status.Confirmed.IsZero() {
				g.closed.Store(false)
			}
			return false
		}
		select {
		case <-changed:
		case <-s.life.Done():
			return true
		}
	}
	return s.machine.Loading() && !answersWhileLoading(cmd)
}

// answersWhileLoading reports whether a command needs none of the data. PING is
// refused, as in Redis, since health checks take its answer to mean ready.
func answersWhileLoading(cmd *commands.Command) bool {
	if cmd.Is(commands.Stateless) {
		return cmd.Name != "ping"
	}
	parent, _, _ := strings.Cut(cmd.Name, "|")
	return cmd.Family == "connection" || slices.Contains(dataless, parent) || slices.Contains(dataless, cmd.Name)
}

var dataless = []string{
	"acl", "command", "config|get", "discard", "info", "lastsave", "latency", "multi", "raft|members",
	"readonly", "readwrite", "role", "shutdown", "slowlog",
}
