package fleet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/tests/fleet"
	"github.com/corral-cache/corral/tests/harness"
)

func TestMain(m *testing.M) {
	fleet.ServeIfWorker(fleet.Corral())
	m.Run()
}

func TestFourProcessesLoadAColdKeyOnce(t *testing.T) {
	callers := 10_000
	if harness.Raced { // the detector keeps much memory for each goroutine
		callers = 500
	}
	node := harness.StartNode(t, harness.Options{Memory: true})
	r := fleet.Start(t, fleet.Remote, 4, node.Addr).Herd("hot", callers)
	assert.Equal(t, 1, r.Loads)
	assert.Len(t, r.Delays, 4*callers)
}

func TestNoProcessKeepsAnOldPrice(t *testing.T) {
	cluster := harness.StartCluster(t, harness.Options{})
	r := fleet.Start(t, fleet.Local, 3, cluster.Addrs()...).Race(cluster.Leader().Dial(), 3*time.Second)
	assert.Positive(t, r.Updates)
	assert.Positive(t, r.Loads)
	cluster.WaitConverged()
}
