package admin

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/commands/stampede"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/metrics"
	"github.com/corral-cache/corral/server/web"
)

// Site returns what the HTTP port serves.
func (n *Node) Site() *web.Site {
	return &web.Site{Ready: n.ready, Admit: n.admit, Live: n.live, Metrics: metrics.Handler(n.scrape), Log: n.Log}
}

func (n *Node) scrape() *metrics.Figures {
	conns := n.Connections()
	figures := &metrics.Figures{
		Totals: n.Monitor.Totals(), Inventory: inventory.Take(n.Machine), Status: n.Backend.Status(), Version: n.Version, Dir: n.Dir,
		Connections: conns.Open, Waiters: conns.Blocked, Incidents: n.Monitor.Incidents(), FailedLogins: n.Gate.Failures(),
	}
	if n.Files != nil {
		figures.Files = n.Files()
	}
	return figures
}

func (n *Node) ready() error {
	switch status := n.Backend.Status(); {
	case n.Leaving.Load() || n.Life.Err() != nil:
		return errors.New("draining")
	case status.Withheld != nil:
		return status.Withheld
	case status.Phase == commands.Loading:
		return errors.New("loading")
	case !status.Quorum:
		return errors.New("without quorum")
	case !status.Ready:
		return errors.New("catching up")
	}
	return nil
}

const (
	liveRows     = 8    // of keys, and of loads
	liveRules    = 100  // guards, and filters
	scannedLoads = 2000 // in each database
)

// live is the data of the live page, whose script declares the same types.
type live struct {
	*diagnose.Diagnosis
	Answered        int
	Points          []diagnose.Point
	Keys            int
	Used, MaxMemory int64
	Hot, Running    []liveKey
	Guards          []liveGuard
	Filters         []liveFilter
	Nodes           []liveNode
}

// A liveKey has its reads per second, or the milliseconds that its load has run.
type liveKey struct {
	DB    int
	Name  string
	Value float64
}

type liveGuard struct {
	DB                int
	Name, Options     string
	Running, MaxLoads int
	Granted           uint64
	Open              bool
}

type liveFilter struct {
	DB              int
	Name, State     string
	Items, Capacity int64
}

type liveNode struct {
	Addr, Role string
	Self       bool
	Lag        uint64
}

func (n *Node) live() any {
	a, inv := n.assess(), inventory.Take(n.Machine)
	l := &live{
		Diagnosis: a.Explain(n.Machine, inv), Answered: a.Nodes, Points: a.Points,
		Keys: inv.Total().Keys, Used: inv.Used, MaxMemory: inv.Settings.MaxMemory, Running: n.runningLoads(), Nodes: liveNodes(n.Backend.Status()),
	}
	for _, k := range first(a.Top, liveRows) {
		l.Hot = append(l.Hot, liveKey{k.DB, legible(k.Key), k.Rate})
	}
	for _, g := range first(inv.Guards, liveRules) {
		options := strings.TrimPrefix(stampede.GuardCommand(&g.Rule), "GUARD.SET "+commands.Quote(g.Prefix))
		l.Guards = append(l.Guards, liveGuard{g.DB, legible(g.Prefix), strings.TrimSpace(options), g.Running, g.MaxLoads, g.Granted, g.Open})
	}
	for _, f := range first(inv.Filters, liveRules) {
		l.Filters = append(l.Filters, liveFilter{f.DB, legible(f.Name), f.State(), f.Items, f.Capacity})
	}
	return l
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// legible leaves text in any script as it is, and escapes a name that has anything
// invisible or is not text.
func legible(name string) string {
	name = name[:min(len(name), meter.MaxKey)]
	if name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return commands.Quote(name)
	}
	return name
}

// runningLoads returns those that have run longest.
func (n *Node) runningLoads() (loads []liveKey) {
	now := n.Clock(time.Now()).UnixMilli()
	for db := range cachestore.Databases {
		var running []cachestore.RunningLoad
		n.Machine.View(func(view *cachestore.Txn) { running = view.In(db).Loads().Running(scannedLoads) })
		for _, load := range running {
			if load.Until > now {
				loads = append(loads, liveKey{db, legible(string(load.Key)), float64(max(now-load.Granted, 0))})
			}
		}
	}
	slices.SortFunc(loads, func(a, b liveKey) int { return cmp.Compare(b.Value, a.Value) })
	return first(loads, liveRows)
}

func liveNodes(status commands.Status) (nodes []liveNode) {
	for _, m := range status.Members {
		node := liveNode{Addr: cmp.Or(m.Addr, m.ID), Role: "follower", Self: m.Self, Lag: status.Lag(m)}
		switch {
		case m.DownFor > 0:
			node.Role = "down"
		case !status.Quorum:
			node.Role = "no quorum"
		case m.Leader:
			node.Role = "leader"
		case !m.Voter:
			node.Role = "joining"
		}
		nodes = append(nodes, node)
	}
	return nodes
}
