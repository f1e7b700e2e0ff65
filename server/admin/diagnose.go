package admin

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/monitor"
)

const (
	reportTime     = 700 * time.Millisecond // a member that takes longer is left out
	defaultTopKeys = 10
)

// DiagnoseCommands judge the traffic of the whole cluster.
var DiagnoseCommands = []local.Command[*Client]{
	local.Declare("diagnose", "", 1, 0, diagnoseCluster, "Says whether the cluster's traffic is healthy, or an outage, penetration, breakdown or avalanche, and what would cure it."),
	local.Declare("topkeys", "[count]", -1, 0, topKeys, "Returns the database's most-read keys of the last minute, on all nodes, each with its reads per second."),
}

// onTicks calls do just after a tick begins, once in so many ticks, until the server drains.
func (n *Node) onTicks(ticks time.Duration, do func()) {
	for period := ticks * diagnose.TickTime; ; do() {
		select {
		case <-time.After(time.Until(time.Now().Truncate(period).Add(period + time.Millisecond))):
		case <-n.Life.Done():
			return
		}
	}
}

// StartMonitor watches the traffic and the memory until the server drains. The ticks
// have a goroutine of their own, since a silent member can hold up an assessment.
func (n *Node) StartMonitor(running *sync.WaitGroup) {
	running.Go(func() { n.onTicks(1, n.Monitor.Tick) })
	running.Go(func() { n.onTicks(2, n.watchTraffic()) })
	memory := &memoryWatch{machine: n.Machine, log: n.Log}
	running.Go(func() { n.onTicks(2, memory.check) })
}

// watchTraffic logs each incident once. It names no key, since a key can be a secret.
func (n *Node) watchTraffic() func() {
	var logged [diagnose.Kinds]uint64
	return func() {
		n.assess()
		for kind, incidents := range n.Monitor.Incidents() {
			if incidents.Begun > logged[kind] {
				logged[kind] = incidents.Begun
				n.Log.Warn("the origin is at risk: run DIAGNOSE", "verdict", diagnose.Kind(kind))
			}
		}
	}
}

func (n *Node) assess() *monitor.Assessment {
	status := n.Backend.Status()
	var reports map[string][]byte
	if len(status.Members) > 1 {
		ctx, cancel := context.WithTimeout(n.Life, reportTime)
		defer cancel()
		reports = n.Backend.Gather(ctx)
		delete(reports, status.Self().ID)
	}
	if !status.Quorum && status.Phase == commands.Serving {
		n.Monitor.NoteCutOff(cutOff(&status, reports))
	}
	return n.Monitor.Assess(slices.Collect(maps.Values(reports)))
}

func cutOff(status *commands.Status, reports map[string][]byte) *diagnose.CutOff {
	cut := &diagnose.CutOff{Members: len(status.Members)}
	if status.Withheld != nil {
		cut.Withheld = status.Withheld.Error()
	}
	for _, m := range status.Members {
		if !m.Self && reports[m.ID] == nil {
			cut.Silent = append(cut.Silent, diagnose.MemberName(&m))
		}
	}
	return cut
}

// describe tells a diagnosis of this node.
func (n *Node) describe() *diagnose.Node {
	return &diagnose.Node{
		Status: n.Backend.Status(), Kept: n.Monitor.Kept(), NeedsLogin: n.Gate.Users().Anonymous() == nil,
		TLS: n.Files != nil && !n.Files().CertificateEnds.IsZero(),
	}
}

func diagnoseCluster(c *Client, _ [][]byte) error {
	n := c.node
	a := n.assess()
	self := n.describe()
	d := a.Explain(n.Machine, inventory.Take(n.Machine), self)
	c.Out.Verbatim(d.Text(a.Nodes, max(len(self.Members), 1)))
	return nil
}

func topKeys(c *Client, args [][]byte) (err error) {
	count := int64(defaultTopKeys)
	if len(args) > 1 {
		count, err = commands.ParseInt(args[1])
		if err != nil || count < 1 || len(args) > 2 {
			return commands.Error("ERR the count must be one whole number from 1 up; usage: TOPKEYS [count]")
		}
	}
	top := slices.DeleteFunc(c.node.assess().Top, func(k monitor.TopKey) bool { return k.DB != c.session.DB || !c.host.Sees([]byte(k.Key)) })
	top = first(top, int(count))
	c.Out.Array(len(top))
	for _, k := range top {
		c.Out.Array(2)
		c.Out.Text(k.Key)
		c.Out.Double(math.Ceil(100*k.Rate) / 100)
	}
	return nil
}
