package server

import (
	"errors"
	"net"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/metrics"
	"github.com/corral-cache/corral/server/web"
)

// ServeWeb starts to answer HTTP on a listener, which the node is known to have
// under these addresses. It outlasts Shutdown, so that probes see the node drain.
func (s *Server) ServeWeb(ln net.Listener, addrs ...string) (stop func()) {
	site := &web.Site{Ready: s.ready, Live: s.live, Metrics: metrics.Handler(s.scrape), TLS: s.config.TLS, Log: s.log}
	for _, addr := range addrs {
		host, _ := splitAddr(addr)
		site.Names = append(site.Names, host)
	}
	if s.config.Password != "" {
		site.Accepts = s.accepts
	}
	s.log.Info("serving the live page", "url", either(site.TLS == nil, "http://", "https://")+ln.Addr().String())
	return site.Serve(ln)
}

func (s *Server) scrape() *metrics.Figures {
	return &metrics.Figures{
		Totals: s.monitor.Totals(), Inventory: inventory.Take(s.machine), Status: s.backend.Status(), Version: s.config.Version,
		Connections: len(s.connections()), Waiters: s.waiting.Len(), Incidents: s.monitor.Incidents(),
	}
}

func (s *Server) ready() error {
	switch status := s.backend.Status(); {
	case s.life.Err() != nil:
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
