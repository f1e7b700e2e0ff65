package server

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/monitor"
)

// spikeEvent is the one event of Redis's latency monitor that Corral has.
const spikeEvent = "command"

func slowCommands() []local {
	return []local{
		declare("slowlog|get", "[count]", -2, 0, slowGet, "Returns this node's slow commands, the latest first: 10 by default, and all for -1."),
		declare("slowlog|len", "", 2, 0, slowLen, "Counts the slow commands that are kept."),
		declare("slowlog|reset", "", 2, 0, slowReset, "Forgets the slow commands."),
		declare("latency|latest", "", 2, 0, latencyLatest, "Returns the last and the worst spike over latency-monitor-threshold."),
		declare("latency|history", "event", 3, 0, latencyHistory, "Returns the last spikes of an event. The only event is command."),
		declare("latency|reset", "[event [event ...]]", -2, 0, latencyReset, "Forgets the spikes."),
		declare("latency|histogram", "[command [command ...]]", -2, 0, latencyHistogram, "Returns each command's calls by latency, in powers of two of microseconds."),
	}
}

// A knob is a numeric setting of this node, which lasts until it stops.
type knob struct {
	value     *atomic.Int64
	low, high int64
}

func (s *Server) knobs() map[string]knob {
	slow := s.monitor.Slow
	return map[string]knob{
		"slowlog-log-slower-than":   {&slow.SlowerThan, -1, math.MaxInt64},
		"slowlog-max-len":           {&slow.MaxLen, 0, monitor.MaxSlowEntries},
		"latency-monitor-threshold": {&slow.SpikeOver, 0, math.MaxInt64},
	}
}

func (k knob) String() string { return strconv.FormatInt(k.value.Load(), 10) }

func (k knob) set(_ *conn, value string) (func() error, error) {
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

func slowGet(c *conn, args [][]byte) (err error) {
	entries, count := c.srv.monitor.Slow.Entries(), int64(10)
	if len(args) > 3 {
		return commands.ErrSyntax
	}
	if len(args) == 3 {
		if count, err = commands.ParseInt(args[2]); err != nil || count < -1 {
			return commands.Error("ERR count should be greater than or equal to -1")
		}
	}
	if count >= 0 {
		entries = first(entries, int(count))
	}
	c.out.Array(len(entries))
	for _, e := range entries {
		c.out.Array(6)
		c.ints(e.ID, e.At.Unix(), e.Took.Microseconds())
		c.out.Texts(e.Args...)
		c.out.Text(e.Addr)
		c.out.Text(e.Name)
	}
	return nil
}

func (c *conn) ints(all ...int64) {
	for _, n := range all {
		c.out.Int(n)
	}
}

func slowLen(c *conn, _ [][]byte) error {
	c.out.Count(len(c.srv.monitor.Slow.Entries()))
	return nil
}

func slowReset(c *conn, _ [][]byte) error {
	c.srv.monitor.Slow.ResetEntries()
	c.out.OK()
	return nil
}

func latencyLatest(c *conn, _ [][]byte) error {
	spikes, worst := c.srv.monitor.Slow.Spikes()
	if c.out.Array(min(len(spikes), 1)); len(spikes) > 0 {
		latest := spikes[len(spikes)-1]
		c.out.Array(4)
		c.out.Text(spikeEvent)
		c.ints(latest.At.Unix(), latest.Took.Milliseconds(), worst.Milliseconds())
	}
	return nil
}

func isSpikeEvent(name []byte) bool { return commands.Is(name, spikeEvent) }

func latencyHistory(c *conn, args [][]byte) error {
	spikes, _ := c.srv.monitor.Slow.Spikes()
	if !isSpikeEvent(args[2]) {
		spikes = nil
	}
	c.out.Array(len(spikes))
	for _, s := range spikes {
		c.out.Array(2)
		c.ints(s.At.Unix(), s.Took.Milliseconds())
	}
	return nil
}

func latencyReset(c *conn, args [][]byte) error {
	c.out.Flag((len(args) == 2 || slices.ContainsFunc(args[2:], isSpikeEvent)) && c.srv.monitor.Slow.ResetSpikes())
	return nil
}

func latencyHistogram(c *conn, args [][]byte) error {
	all := slices.DeleteFunc(c.srv.totalsSince(c.srv.lastReset()).ByCommand, func(stats monitor.CommandStats) bool {
		parent, _, _ := strings.Cut(stats.Name, "|")
		return stats.Latency.Count == 0 || len(args) > 2 && !slices.ContainsFunc(args[2:], func(arg []byte) bool {
			return bytes.EqualFold(arg, []byte(stats.Name)) || commands.Is(arg, parent)
		})
	})
	c.out.Map(len(all))
	for _, stats := range all {
		c.out.Text(stats.Name)
		c.out.Map(2)
		c.out.Text("calls")
		c.out.Int(int64(stats.Latency.Count))
		c.out.Text("histogram_usec")
		var pairs []int64
		for bound, below := range stats.Latency.Cumulative() {
			if n := len(pairs); below > 0 && (n == 0 || pairs[n-1] != int64(below)) {
				pairs = append(pairs, bound.Microseconds(), int64(below))
			}
		}
		c.out.Map(len(pairs) / 2)
		c.ints(pairs...)
	}
	return nil
}
