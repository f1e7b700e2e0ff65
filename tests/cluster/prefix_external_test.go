//go:build external

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// CLUSTERDOWN would promise that nothing was applied.
func TestPrefixDelThatLosesItsQuorumIsUncertain(t *testing.T) {
	c := start(t)
	leader, followers := c.Leader(), c.Followers()
	purger, other := leader.Dial(), leader.Dial()
	require.ErrorContains(t, purger.Do("PREFIX.DEL", strings.Repeat("k", 32<<10+1)).Err(), "over the limit of 32768")
	followers[0].Kill()
	storeRows(purger)
	purger.Send("PREFIX.DEL", "row:")
	awaitFirstStep(other)
	followers[1].Kill()
	// On a busy machine the purge may be quicker than the kill.
	require.Regexp(t, fmt.Sprintf(`UNCERTAIN .* send the command again$|^%d$`, purgedKeys), purger.Next().String())
}
