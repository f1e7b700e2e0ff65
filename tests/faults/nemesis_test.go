package faults

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A fault starts some trouble. The stage heals it at the end of the step.
type fault func(s *stage, victim *harness.Node)

// overlappingFaults may come on top of any other.
func overlappingFaults() map[string]fault {
	return map[string]fault{
		"kill":              func(_ *stage, victim *harness.Node) { victim.Kill() },
		"freeze":            freeze,
		"restart all":       restartAll,
		"partition":         partition,
		"partial partition": partialPartition,
		"one-way partition": oneWayPartition,
		"delay":             delay,
		"resets":            resets,
		"clock ahead":       func(s *stage, victim *harness.Node) { s.stepClock(victim, +1) },
		"clock behind":      func(s *stage, victim *harness.Node) { s.stepClock(victim, -1) },
	}
}

// faults adds those that need a whole cluster to start from: two of these at
// once could lose a majority of the disks, which nothing survives.
func faults() map[string]fault {
	all := map[string]fault{
		"calm":      func(*stage, *harness.Node) {},
		"transfer":  func(s *stage, victim *harness.Node) { s.operate(victim, "TRANSFER") },
		"remove":    func(s *stage, victim *harness.Node) { s.operate(s.other(victim), "REMOVE", victim.PeerAddr) },
		"add":       add,
		"lost disk": loseDisk,
		"drain":     func(_ *stage, victim *harness.Node) { victim.Terminate() },
	}
	maps.Copy(all, overlappingFaults())
	return all
}

func freeze(_ *stage, victim *harness.Node) {
	if victim.Up() {
		victim.Freeze()
	}
}

func restartAll(s *stage, _ *harness.Node) {
	running := slices.DeleteFunc(slices.Clone(s.nodes), func(n *harness.Node) bool { return !n.Running() })
	for _, n := range running {
		n.Kill()
	}
	for _, n := range running {
		n.Start()
	}
}

func partition(s *stage, victim *harness.Node) {
	for _, n := range s.nodes {
		s.cut(victim, n)
		s.cut(n, victim)
	}
}

// partialPartition parts two nodes that both still reach the third.
func partialPartition(s *stage, victim *harness.Node) {
	other := s.other(victim)
	s.cut(victim, other)
	s.cut(other, victim)
}

// oneWayPartition loses the bytes that the victim sends or receives, or else the
// connections that it opens or accepts, as a firewall would.
func oneWayPartition(s *stage, victim *harness.Node) {
	outward, firewall := oneOf(s.dice, true, false), oneOf(s.dice, true, false)
	for _, l := range s.links {
		switch {
		case outward && l.from != victim, !outward && l.to != victim:
		case firewall:
			l.requests.hold()
		default:
			s.cut(l.from, l.to)
		}
	}
}

// delay makes round trips that range from harmless to longer than the lease.
func delay(s *stage, victim *harness.Node) {
	limit := oneOf[time.Duration](s.dice, 20, 100, 400) * time.Millisecond
	for _, l := range s.links {
		if l.from == victim || l.to == victim {
			l.requests.slow(upTo(s.dice, limit))
			l.replies.slow(upTo(s.dice, limit))
		}
	}
}

// resets keeps losing the answers to the victim's calls while the log reaches it
// late, so that it sends again what has already been applied.
func resets(s *stage, victim *harness.Node) {
	for _, l := range s.links {
		switch victim {
		case l.to:
			l.requests.slow(60 * time.Millisecond)
		case l.from:
			l.replies.breakAfter(4 + s.dice.IntN(4)) // the handshake takes two or three
		}
	}
}

// add brings the spare node in. Healing takes it out again.
func add(s *stage, _ *harness.Node) {
	s.spare.Start()
	s.operate(s.other(nil), "ADD", s.spare.PeerAddr)
}

func loseDisk(s *stage, victim *harness.Node) {
	victim.Kill()
	require.NoError(s.t, os.RemoveAll(victim.Dir))
	victim.Start()
}
