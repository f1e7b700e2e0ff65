//go:build external

package clients_test

import (
	"testing"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

func TestGo(t *testing.T) {
	t.Parallel()
	app := clients.Go(t)[0]
	t.Run("suite", func(t *testing.T) {
		t.Parallel()
		conform(t, app)
	})
	// go-redis stays with the Sentinel that answers first, and learns the others from it.
	t.Run("on the frozen leader's Sentinel", func(t *testing.T) {
		t.Parallel()
		trial := newSuite(t, app).newTrial(t)
		cluster := harness.StartCluster(t, harness.Options{})
		leader := cluster.Leader()
		trial.request.Config = clients.Config{Name: "one Sentinel"}
		trial.reach(leader)
		trial.awaitCaching()
		leader.Freeze()
		trial.node = cluster.Leader()
		trial.node.WaitReady()
		trial.awaitCaching()
	})
}
