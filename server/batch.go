package server

import (
	"time"

	"github.com/corral-cache/corral/commands"
)

// A batch is the commands that arrived on a connection together. One question to the
// cluster shows for all of them that this node is current.
type batch struct {
	srv     *Server
	arrived time.Time
	view    commands.View
}

// begin starts a batch, for which nothing has been confirmed.
func (b *batch) begin() { b.arrived, b.view = time.Now(), commands.View{Quorum: commands.Unasked} }

// committed follows a write, which has shown this node to be current.
func (b *batch) committed() {
	b.arrived, b.view = time.Now(), commands.View{Quorum: commands.Confirmed}
}

// confirm finds out whether this node is current, unless that is known.
func (b *batch) confirm() commands.View {
	if b.view.Quorum == commands.Unasked {
		b.view.Quorum = commands.Confirmed
		if b.srv.backend.Confirm(b.arrived) != nil {
			b.loseQuorum()
		}
	}
	return b.view
}

// tick moves the log's time on, and returns the view with which to read again.
func (b *batch) tick(view commands.View) commands.View {
	if b.srv.backend.Tick(b.arrived) != nil {
		b.loseQuorum()
		return b.view
	}
	view.AtLogTime = true
	return view
}

func (b *batch) loseQuorum() {
	cutFor := time.Since(b.srv.backend.Status().Confirmed)
	b.view = commands.View{Quorum: commands.Lost, ServesStale: cutFor <= b.srv.config.StaleWithoutQuorum}
}
