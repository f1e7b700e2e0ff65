package quorum

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/cluster"
)

func TestWhenWritesAreOverdue(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		elapsed     time.Duration
		heard, busy bool
		age         time.Duration
	}{
		"a stall of thirty seconds": {30 * time.Second, true, false, never},
		"a longer stall":            {30*time.Second + 1, true, false, 30 * time.Second},
		"a slow command":            {time.Hour, true, true, never},
		"an election":               {commands.HoldTime - 1, false, false, never},
		"no leader":                 {commands.HoldTime, false, false, 0},
		"no leader, while busy":     {commands.HoldTime, false, true, 0},
	} {
		q := New(cluster.NewView(t.Context()))
		q.Tick(c.elapsed, 0, c.busy)
		if c.heard {
			q.HeardLeader()
		}
		age, overdue := q.Overdue()
		if !overdue {
			age = never
		}
		require.Equal(t, c.age, age, name)
	}
}
