package admin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/stampede"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
)

const (
	liveRows     = 8    // of keys, and of loads
	liveRules    = 100  // guards, and filters
	scannedLoads = 2000 // in each database
)

// live is the data of the live page, whose script declares the same types.
type live struct {
	*diagnose.Diagnosis
	Answered                int
	Points                  []diagnose.Point
	Keys, Tags              int
	Used, MaxMemory         int64
	Hot, Running            []liveKey
	Guards                  []liveGuard
	Filters                 []liveFilter
	MoreGuards, MoreFilters int
	Feeds                   []liveFeed
	Nodes                   []liveNode
}

// A liveKey has its reads per second, or the milliseconds that its load has run.
type liveKey struct {
	DB    int
	Name  string
	Value float64
}

type liveGuard struct {
	DB                   int
	Name, Options, State string
	Running, MaxLoads    int
	Granted, Kept        uint64
}

type liveFilter struct {
	DB              int
	Name, State     string
	Items, Capacity int64
}

type liveFeed struct {
	DB          int
	Name, State string
	Lag         int64 // in milliseconds
}

type liveNode struct {
	Addr, Role string
	Self       bool
	Lag        uint64
}

func (n *Node) live() any {
	a, inv, self := n.assess(), inventory.Take(n.Machine), n.describe()
	l := &live{
		Diagnosis: a.Explain(n.Machine, inv, self), Answered: a.Nodes, Points: a.Points,
		Keys: inv.Total().Keys, Tags: inv.Tags, Used: inv.Used, MaxMemory: inv.Settings.MaxMemory,
		Running: n.runningLoads(), Nodes: liveNodes(self.Status), Guards: liveGuards(inv.Guards, a.GuardStates(inv.Guards)),
		MoreGuards: max(len(inv.Guards)-liveRules, 0), MoreFilters: max(len(inv.Filters)-liveRules, 0),
	}
	for _, k := range first(a.Hot, liveRows) {
		l.Hot = append(l.Hot, liveKey{k.DB, diagnose.LegibleKey(n.Machine, k.ID, k.Key), k.Rate})
	}
	for _, f := range first(inv.Filters, liveRules) {
		l.Filters = append(l.Filters, liveFilter{f.DB, diagnose.Legible(f.Name), f.State(), f.Items, f.Capacity})
	}
	for _, f := range inv.Feeds {
		l.Feeds = append(l.Feeds, liveFeed{f.DB, diagnose.Legible(f.Name), f.State(), f.Lag.Milliseconds()})
	}
	return l
}

// liveGuards puts those in trouble first, so that they are not among the ones left out.
func liveGuards(guards []inventory.Guard, states []string) []liveGuard {
	var troubled, ready []liveGuard
	for i, g := range guards {
		list := &troubled
		if states[i] == diagnose.Ready {
			list = &ready
		}
		if len(*list) < liveRules {
			options := strings.TrimPrefix(stampede.GuardCommand(&g.Rule), "GUARD.SET "+commands.Quote(g.Prefix))
			*list = append(*list, liveGuard{g.DB, diagnose.Legible(g.Prefix), strings.TrimSpace(options), states[i], g.Running, g.MaxLoads, g.Granted, g.Kept})
		}
	}
	return first(append(troubled, ready...), liveRules)
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// runningLoads returns those that have run longest.
func (n *Node) runningLoads() (loads []liveKey) {
	now := n.Clock(time.Now()).UnixMilli()
	for db := range cachestore.Databases {
		var running []cachestore.RunningLoad
		n.Machine.View(func(view *cachestore.Txn) { running = view.In(db).Loads().Running(scannedLoads) })
		for _, load := range running {
			if load.Until > now {
				loads = append(loads, liveKey{db, diagnose.Legible(string(load.Key)), float64(max(now-load.Granted, 0))})
			}
		}
	}
	slices.SortFunc(loads, func(a, b liveKey) int { return cmp.Compare(b.Value, a.Value) })
	return first(loads, liveRows)
}

func liveNodes(status commands.Status) (nodes []liveNode) {
	for _, m := range status.Members {
		node := liveNode{Addr: diagnose.MemberName(&m), Role: "follower", Self: m.Self, Lag: status.Lag(m)}
		switch {
		case m.DownFor > 0:
			node.Role = "down"
		case !status.Quorum:
			node.Role = "no quorum"
		case m.Leader:
			node.Role = "leader"
		case m.Behind:
			node.Role = "catching up"
		case !m.Voter:
			node.Role = "joining"
		}
		nodes = append(nodes, node)
	}
	return nodes
}
