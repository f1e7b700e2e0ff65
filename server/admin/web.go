package admin

import (
	"errors"

	"github.com/corral-cache/corral/commands"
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
		Kept: n.Monitor.Kept(),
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
