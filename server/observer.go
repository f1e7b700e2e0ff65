package server

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

// observer passes the machine's changes on to the parts of the server that need them.
type observer struct{ *Server }

func (o observer) Listening() bool { return o.waits.count.Load() > 0 }

func (o observer) Changed(changes []cachestore.Change, _ any, look commands.Lookout) {
	o.waits.changed(changes, look)
}

func (o observer) Replaced() { o.waits.stirAll() }
