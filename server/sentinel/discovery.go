package sentinel

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
)

var discovery = strings.Fields(`ping role info sentinel|get-master-addr-by-name sentinel|masters sentinel|master
	sentinel|replicas sentinel|slaves sentinel|sentinels sentinel|ckquorum sentinel|myid`)

// Discovers reports whether a command of the Sentinel port only finds the leader, or concerns
// nothing but its own connection. Every user may send those.
func Discovers(cmd *commands.Command) bool {
	return !cmd.IsAdmin() || slices.Contains(discovery, cmd.Name)
}
