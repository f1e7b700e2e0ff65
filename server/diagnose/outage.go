package diagnose

import (
	"cmp"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// A Node is the one that was asked. The cures are addressed to it.
type Node struct {
	commands.Status
	TLS, NeedsLogin bool
	Kept            uint64 // see Diagnosis
}

// redisCLI returns the shell command that opens a prompt on the node.
func (n *Node) redisCLI() string {
	words := []string{"redis-cli"}
	if host, port, err := net.SplitHostPort(n.Self().Addr); err == nil {
		words = append(words, "-h", commands.ShellQuote(host), "-p", port)
	}
	if n.TLS {
		words = append(words, "--tls")
	}
	if n.NeedsLogin {
		words = append(words, "--askpass")
	}
	return strings.Join(words, " ")
}

// flags are those with which one of corral's subcommands reaches the node.
func (n *Node) flags() (flags []string) {
	if addr := n.Self().Addr; addr != "" {
		flags = append(flags, "--addr", commands.ShellQuote(addr))
	}
	if n.TLS {
		flags = append(flags, "--tls")
	}
	return flags
}

func (n *Node) showMembers(text string) Step {
	return Step{Text: text, Shell: strings.Join(append([]string{"corral cluster status"}, n.flags()...), " ")}
}

// MemberName is a member's address, or what else is known of it.
func MemberName(m *commands.Member) string { return cmp.Or(m.Addr, m.PeerAddr, m.ID) }

// A CutOff is a node's lack of quorum.
type CutOff struct {
	Members  int
	Silent   []string // those that did not answer
	Withheld string   // see commands.Status
}

// deeper returns the one in which more members were silent, or else the later. Either may be nil.
// An outage ends with an election among members that all answer, which says nothing of its cause.
func deeper(earlier, later *CutOff) *CutOff {
	if later == nil || earlier != nil && len(earlier.Silent) > len(later.Silent) {
		return earlier
	}
	return later
}

func (s *survey) adviseOutage(f *finding) (all []Advice) {
	if f.cutOff != nil {
		all = append(all, s.adviseCutOff(f.cutOff))
	}
	if f.rate > 0 {
		all = append(all, Advice{
			Title: Outage.String(), Subject: "the memory is full", Steps: s.cureMemory(),
			Evidence: fmt.Sprintf("up to %s writes/s got OOM, because keys that cannot be evicted had filled the memory", number(f.rate)),
		})
	}
	return all
}

func (s *survey) adviseCutOff(c *CutOff) Advice {
	a := Advice{Title: Outage.String(), Subject: "no quorum", Evidence: "commands on this node get CLUSTERDOWN: "}
	cure := "Repair the network between the peer ports, and read the nodes' logs."
	switch {
	case c.Withheld != "":
		a.Evidence += c.Withheld
		cure = "Read this node's log, and the part of docs/cluster.md on nodes of different clusters."
	case len(c.Silent) > 0:
		a.Evidence += fmt.Sprintf("%d of %d nodes do not answer (%s)", len(c.Silent), c.Members, strings.Join(c.Silent, ", "))
		cure = "Start those nodes with their data, or repair the network to them. A majority elects a leader by itself. Do not empty a node's --dir."
	default:
		a.Evidence += "no leader has been elected"
	}
	a.Steps = []Step{{Text: cure}, s.node.showMembers("See who is back:")}
	return a
}

// ailingNodes names the members that are down or behind, and a wrong clock on this one.
func (s *survey) ailingNodes() (warnings []Advice) {
	for _, m := range s.node.Members {
		a := Advice{Subject: "node " + MemberName(&m)}
		switch {
		case m.Self && s.node.Phase == commands.Loading:
			a.Title, a.Evidence = "this node is loading", "commands on it get LOADING"
			a.Steps = []Step{{Text: "Wait until it has read its data."}}
		case !s.node.Quorum: // nothing is known of the others then
			continue
		case m.DownFor > 0:
			a.Title = "a node is down"
			a.Evidence = fmt.Sprintf("it has not answered for %v, and the cluster needs a majority of its %d nodes", m.DownFor.Truncate(time.Second), len(s.node.Members))
			a.Steps = []Step{{Text: "Start it with its data, or repair the network to it. Restart no other node meanwhile."}, s.node.showMembers("See whether it is back:")}
		case m.Behind:
			a.Title, a.Evidence = "a node is catching up", "it serves nothing until then"
			a.Steps = []Step{s.node.showMembers("Restart no other node meanwhile. Follow its log with:")}
		default:
			continue
		}
		warnings = append(warnings, a)
	}
	if skew := s.node.ClockSkew; skew.Abs() > machine.MaxSkew {
		warnings = append(warnings, Advice{
			Title: "a clock is wrong", Subject: "this node",
			Evidence: fmt.Sprintf("it is off by %v from the cluster's time of day, and is not used", skew.Round(time.Second)),
			Steps:    []Step{{Text: "Check NTP on every node."}},
		})
	}
	return warnings
}
