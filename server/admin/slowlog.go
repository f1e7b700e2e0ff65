package admin

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/monitor"
)

// spikeEvent is the one event of Redis's latency monitor that Corral has.
const spikeEvent = "command"

// SlowCommands show the slow log and the latencies.
var SlowCommands = []local.Command[*Client]{
	local.Declare("slowlog|get", "[count]", -2, 0, slowGet, "Returns this node's slow commands, the latest first: 10 by default, and all for -1."),
	local.Declare("slowlog|len", "", 2, 0, slowLen, "Counts the slow commands that are kept."),
	local.Declare("slowlog|reset", "", 2, 0, slowReset, "Forgets the slow commands."),
	local.Declare("latency|latest", "", 2, 0, latencyLatest, "Returns the last and the worst spike over latency-monitor-threshold."),
	local.Declare("latency|history", "event", 3, 0, latencyHistory, "Returns the last spikes of an event. The only event is command."),
	local.Declare("latency|reset", "[event [event ...]]", -2, 0, latencyReset, "Forgets the spikes."),
	local.Declare("latency|histogram", "[command [command ...]]", -2, 0, latencyHistogram, "Returns each command's calls by latency, in powers of two of microseconds."),
}

// A tunable is a numeric setting of this node, which lasts until it stops.
type tunable struct {
	value     *atomic.Int64
	low, high int64
}

func (n *Node) tunables() map[string]tunable {
	slow := n.Monitor.Slow
	return map[string]tunable{
		"slowlog-log-slower-than":   {&slow.SlowerThan, -1, math.MaxInt64},
		"slowlog-max-len":           {&slow.MaxLen, 0, monitor.MaxSlowEntries},
		"latency-monitor-threshold": {&slow.SpikeOver, 0, math.MaxInt64},
	}
}

func (k tunable) String() string { return strconv.FormatInt(k.value.Load(), 10) }

func (k tunable) set(_ *Client, value string) (func() error, error) {
	n, err := commands.ParseInt([]byte(value))
	switch {
	case err != nil:
		return nil, commands.Error("argument couldn't be parsed into an integer")
	case n < k.low || n > k.high:
		return nil, fmt.Errorf("argument must be between %d and %d inclusive", k.low, k.high)
	}
	return func() error {
		k.value.Store(n)
		return nil
	}, nil
}

func slowGet(c *Client, args [][]byte) (err error) {
	entries, count := c.node.Monitor.Slow.Entries(), int64(10)
	if len(args) > 3 {
		return commands.ErrSyntax
	}
	if len(args) == 3 {
		count, err = commands.ParseInt(args[2])
		if err != nil || count < -1 {
			return commands.Error("ERR count should be greater than or equal to -1")
		}
	}
	if count >= 0 {
		entries = first(entries, int(count))
	}
	c.Out.Array(len(entries))
	for _, e := range entries {
		c.Out.Array(6)
		c.ints(e.ID, e.At.Unix(), e.Took.Microseconds())
		c.Out.Texts(e.Args...)
		c.Out.Text(e.Addr)
		c.Out.Text(e.Name)
	}
	return nil
}

func (c *Client) ints(all ...int64) {
	for _, n := range all {
		c.Out.Int(n)
	}
}

func slowLen(c *Client, _ [][]byte) error {
	c.Out.Count(len(c.node.Monitor.Slow.Entries()))
	return nil
}

func slowReset(c *Client, _ [][]byte) error {
	c.node.Monitor.Slow.ResetEntries()
	c.Out.OK()
	return nil
}

func latencyLatest(c *Client, _ [][]byte) error {
	spikes, worst := c.node.Monitor.Slow.Spikes()
	c.Out.Array(min(len(spikes), 1))
	if len(spikes) > 0 {
		latest := spikes[len(spikes)-1]
		c.Out.Array(4)
		c.Out.Text(spikeEvent)
		c.ints(latest.At.Unix(), latest.Took.Milliseconds(), worst.Milliseconds())
	}
	return nil
}

func isSpikeEvent(name []byte) bool { return commands.Is(name, spikeEvent) }

func latencyHistory(c *Client, args [][]byte) error {
	spikes, _ := c.node.Monitor.Slow.Spikes()
	if !isSpikeEvent(args[2]) {
		spikes = nil
	}
	c.Out.Array(len(spikes))
	for _, s := range spikes {
		c.Out.Array(2)
		c.ints(s.At.Unix(), s.Took.Milliseconds())
	}
	return nil
}

func latencyReset(c *Client, args [][]byte) error {
	c.Out.Flag((len(args) == 2 || slices.ContainsFunc(args[2:], isSpikeEvent)) && c.node.Monitor.Slow.ResetSpikes())
	return nil
}

func latencyHistogram(c *Client, args [][]byte) error {
	all := slices.DeleteFunc(c.node.totalsSince(c.node.lastReset()).ByCommand, func(stats monitor.CommandStats) bool {
		parent, _, _ := strings.Cut(stats.Name, "|")
		return stats.Latency.Count == 0 || len(args) > 2 && !slices.ContainsFunc(args[2:], func(arg []byte) bool {
			return bytes.EqualFold(arg, []byte(stats.Name)) || commands.Is(arg, parent)
		})
	})
	c.Out.Map(len(all))
	for _, stats := range all {
		c.Out.Text(stats.Name)
		c.Out.Map(2)
		c.Out.Text("calls")
		c.Out.Int(int64(stats.Latency.Count))
		c.Out.Text("histogram_usec")
		var pairs []int64
		for bound, below := range stats.Latency.Cumulative() {
			if n := len(pairs); below > 0 && (n == 0 || pairs[n-1] != int64(below)) {
				pairs = append(pairs, bound.Microseconds(), int64(below))
			}
		}
		c.Out.Map(len(pairs) / 2)
		c.ints(pairs...)
	}
	return nil
}
