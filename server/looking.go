package server

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/monitor"
)

const (
	gatherTime     = 700 * time.Millisecond // a member that takes longer is left out
	defaultTopKeys = 10
)

func lookingCommands() []local {
	return []local{
		declare("diagnose", "", 1, 0, diagnoseCluster, "Says whether the cluster's traffic is healthy, or a penetration, breakdown or avalanche, and what would cure it."),
		declare("topkeys", "[count]", -1, 0, topKeys, "Returns the database's most-read keys of the last minute, on all nodes, each with its reads per second."),
	}
}

// everyTick calls do just after each n-th tick begins, until the server drains.
func (s *Server) everyTick(n time.Duration, do func()) {
	for period := n * diagnose.TickTime; ; do() {
		select {
		case <-time.After(time.Until(time.Now().Truncate(period).Add(period + time.Millisecond))):
		case <-s.life.Done():
			return
		}
	}
}

// startMonitor keeps the ticks apart from the assessments, which a silent member
// can hold up.
func (s *Server) startMonitor() {
	if s.monitor = s.config.Monitor; s.monitor == nil {
		s.monitor = monitor.New(s.machine, func() time.Time { return s.clock(time.Now()) })
	}
	s.running.Go(func() { s.everyTick(1, s.monitor.Tick) })
	s.running.Go(func() { s.everyTick(2, s.watchTraffic()) })
	memory := &memoryWatch{machine: s.machine, log: s.log}
	s.running.Go(func() { s.everyTick(2, memory.check) })
}

// watchTraffic logs each incident once. It names no key, since a key can be a secret.
func (s *Server) watchTraffic() func() {
	var logged [diagnose.Kinds]uint64
	return func() {
		s.assess()
		for kind, incidents := range s.monitor.Incidents() {
			if incidents.Begun > logged[kind] {
				logged[kind] = incidents.Begun
				s.log.Warn("the origin is at risk: run DIAGNOSE", "verdict", diagnose.Kind(kind))
			}
		}
	}
}

func (s *Server) assess() *monitor.Assessment {
	status := s.backend.Status()
	if len(status.Members) <= 1 {
		return s.monitor.Assess(nil)
	}
	ctx, cancel := context.WithTimeout(s.life, gatherTime)
	defer cancel()
	reports := s.backend.Gather(ctx)
	delete(reports, status.Self().ID)
	return s.monitor.Assess(slices.Collect(maps.Values(reports)))
}

func diagnoseCluster(c *conn, _ [][]byte) error {
	s := c.srv
	a := s.assess()
	d, status := a.Explain(s.machine, inventory.Take(s.machine)), s.backend.Status()
	d.WarnOfClock(status.ClockSkew)
	c.out.Verbatim(d.Text(a.Nodes, max(len(status.Members), 1)))
	return nil
}

func topKeys(c *conn, args [][]byte) (err error) {
	count := int64(defaultTopKeys)
	if len(args) > 1 {
		if count, err = commands.ParseInt(args[1]); err != nil || count < 1 || len(args) > 2 {
			return commands.Error("ERR the count must be one whole number from 1 up; usage: TOPKEYS [count]")
		}
	}
	top := slices.DeleteFunc(c.srv.assess().Top, func(k monitor.TopKey) bool { return k.DB != c.session.DB })
	top = first(top, int(count))
	c.out.Array(len(top))
	for _, k := range top {
		c.out.Array(2)
		c.out.Text(k.Key)
		c.out.Double(math.Ceil(100*k.Rate) / 100)
	}
	return nil
}
