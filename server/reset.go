package server

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/monitor"
)

// A baseline is the counters as of CONFIG RESETSTAT, from which INFO then counts.
// They themselves go on growing, as Prometheus and the diagnosis expect.
type baseline struct {
	totals             monitor.Totals
	store              cachestore.Counts
	accepted, rejected int64
}

func resetStats(c *conn, _ [][]byte) error {
	s := c.srv
	s.baseline.Store(&baseline{*s.monitor.Totals(), inventory.Take(s.machine).Counts, s.accepted.Load(), s.rejected.Load()})
	c.out.OK()
	return nil
}

// lastReset must be called before the counters are read, so that none is below it.
func (s *Server) lastReset() *baseline {
	if b := s.baseline.Load(); b != nil {
		return b
	}
	return new(baseline)
}

func (s *Server) totalsSince(b *baseline) *monitor.Totals {
	totals := s.monitor.Totals()
	totals.Subtract(&b.totals)
	return totals
}
