package sentinel

import (
	"slices"

	"github.com/corral-cache/corral/server/clients"
	"github.com/corral-cache/corral/server/local"
)

// greetings are what client libraries send as they connect, and redis-cli does not.
var greetings = []string{"hello", "client|setinfo"}

// HangingUp returns the commands, changed so that a node which knows no master closes the
// connection of a library that greets it.
//
// Lettuce asks the first Sentinel to which it can connect, and takes any error from that one
// as final. So a node without quorum must fail the connecting itself. An error in place of the
// hang-up would strand redis-py, which moves on only after a lost connection.
func (s *Sentinel) HangingUp(all []local.Command[*clients.Client]) []local.Command[*clients.Client] {
	changed := slices.Clone(all)
	for i, cmd := range all {
		if !slices.Contains(greetings, cmd.Name) {
			continue
		}
		changed[i].Handle = func(c *clients.Client, args [][]byte) error {
			if !s.view().hasMaster() {
				c.Closing = true
				return nil
			}
			return cmd.Handle(c, args)
		}
	}
	return changed
}
