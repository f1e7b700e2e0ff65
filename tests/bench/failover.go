package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// Corral's pause is the longest that any of 50 writing connections waited. That
// of Sentinel runs from the kill to the first write that a new primary takes, for
// a client that asks for its address every 5 ms.
func benchFailover(b *bench) {
	t := b.table("Server", "The leader is", "Times", "Median pause", "Worst pause")
	row := func(server, fault string, times int, pause func(b *bench) func() time.Duration) {
		if !b.wants(server + ", " + fault) {
			return
		}
		b.scope(func(b *bench) {
			next, pauses := pause(b), make([]time.Duration, times)
			for i := range pauses {
				pauses[i] = next()
			}
			t.row(server, fault, times, quantile(pauses, 0.5), slices.Max(pauses))
		})
	}
	row("Corral", "killed", b.size(20), interrupting((*harness.Node).Kill))
	row("Corral", "frozen", b.size(20), interrupting((*harness.Node).Freeze))
	row("Corral", "sent SIGTERM", b.size(20), interrupting((*harness.Node).Terminate))
	for _, downAfter := range []int{200, 5000} {
		row(fmt.Sprint("Redis 8, Sentinel at ", downAfter), "killed", b.runs, func(b *bench) func() time.Duration {
			return func() (pause time.Duration) {
				b.scope(func(b *bench) { pause = b.sentinelFailover(downAfter) })
				return pause
			}
		})
	}
}

func interrupting(fault func(*harness.Node)) func(*bench) func() time.Duration {
	return func(b *bench) func() time.Duration {
		cluster := harness.StartCluster(b, harness.Options{})
		b.Cleanup(cluster.WaitConverged)
		return func() time.Duration {
			leader := cluster.Leader()
			return scenario.Interrupt(b, cluster, leader, func() { fault(leader) })
		}
	}
}

func (b *bench) sentinelFailover(downAfter int) time.Duration {
	primary := b.replicated(peerKinds()[0], 0)
	var sentinels []*harness.Server
	for range 3 {
		sentinels = append(sentinels, b.sentinel(primary.Addr, downAfter))
	}
	for _, s := range sentinels {
		s.Await("the Sentinels to find everyone", func() error {
			if info := s.Dial().Do("INFO", "sentinel").Text; !strings.Contains(info, "slaves=2,sentinels=3") {
				return errors.New(info)
			}
			return nil
		})
	}
	conn, killed := sentinels[0].Dial(), time.Now()
	for primary.Kill(); ; time.Sleep(5 * time.Millisecond) {
		require.Less(b, time.Since(killed), 5*harness.Patience, "Sentinel did not fail over")
		port := conn.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "primary").Items[1].Text
		for _, replica := range primary.replicas {
			if harness.Port(replica.Addr) != port {
				continue
			}
			if _, err := replica.Ask("SET", "k", "v"); err == nil {
				return time.Since(killed)
			}
		}
	}
}

func (b *bench) sentinel(primary string, downAfter int) *harness.Server {
	addr, config := harness.FreeAddr(b), filepath.Join(b.TempDir(), "sentinel.conf")
	require.NoError(b, os.WriteFile(config, fmt.Appendf(nil, `bind 127.0.0.1
port %s
sentinel monitor primary 127.0.0.1 %s 2
sentinel down-after-milliseconds primary %d
sentinel failover-timeout primary 10000
`, harness.Port(addr), harness.Port(primary), downAfter), 0o600))
	s := &harness.Server{Process: harness.NewProcess(b, harness.Tool(b, harness.Redis8, "redis-server"), config, "--sentinel"), Addr: addr}
	s.Start()
	return s
}

func benchRolling(b *bench) {
	cluster := harness.StartCluster(b, harness.Options{})
	var pauses []time.Duration
	for range b.runs {
		for _, n := range append(cluster.Followers(), cluster.Leader()) {
			pauses = append(pauses, scenario.Interrupt(b, cluster, n, n.Terminate))
		}
	}
	cluster.WaitConverged()
	b.table("Restarts", "Median pause", "Worst pause").row(len(pauses), quantile(pauses, 0.5), slices.Max(pauses))
}
