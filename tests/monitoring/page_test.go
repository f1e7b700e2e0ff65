//go:build external

package monitoring

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the live page, after half a minute of traffic and without the odd names")

// browserShell has the page's script, the one that looks at it, and Playwright.
func browserShell(t *testing.T) harness.Shell {
	return harness.Shell{Dir: harness.Workspace(t, "server/web/page", "tests/monitoring/browser")}
}

func TestPageScriptsPassLintAndTypeChecks(t *testing.T) {
	t.Parallel()
	shell := browserShell(t)
	shell.Run(t, "node_modules/.bin/eslint", "--max-warnings=0", ".")
	shell.Run(t, "node_modules/.bin/tsc")
}

// browse sends a shop's reads until the test ends, and after a time a flood of ids
// that do not exist.
func browse(t *testing.T, conn *harness.Conn, calm time.Duration, odd []string) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	r, onset := rand.New(rand.NewPCG(1, 2)), time.Now().Add(calm)
	popular := rand.NewZipf(r, 1.1, 2, 4999)
	running.Go(func() {
		for ticks := time.Tick(50 * time.Millisecond); t.Context().Err() == nil; <-ticks {
			reads, flood := 150+r.IntN(50), 0
			if time.Now().After(onset) {
				flood = 100 + r.IntN(30)
			}
			var fills [][]any
			key := func(i int) string {
				if i < flood {
					return fmt.Sprint("product:-", 1+r.IntN(1e7))
				} else if len(odd) > 0 && i%2 == 0 {
					return odd[r.IntN(len(odd))]
				}
				return fmt.Sprint("product:", 1000+popular.Uint64())
			}
			keys := make([]string, reads+flood)
			err := conn.Pipeline(len(keys), func(i int) []any { keys[i] = key(i); return []any{"GETORLOCK", keys[i]} }, func(i int, reply harness.Reply) {
				if reply.Items[0].Text == "LOAD" {
					fills = append(fills, []any{"FILLABSENT", keys[i], reply.Items[2].Text})
				}
			})
			assert.NoError(t, cmp.Or(err, conn.Pipeline(len(fills), func(i int) []any { return fills[i] }, nil)))
		}
	})
}

func TestLivePageInChromium(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	cluster := harness.StartCluster(t, harness.Options{Password: "sesame", Flags: []string{"--maxmemory", "2GiB"}})
	conn, page := cluster.Leader().Dial(), "http://"+cluster.Followers()[0].HTTPAddr+"/"
	conn.Each(5000, func(i int) []any {
		return []any{"SETLOGICAL", fmt.Sprint("product:", 1000+i), strings.Repeat("v", 500), "1h", "JITTER", "100%"}
	}, nil)
	conn.Expect("OK", "BF.RESERVE", "user-ids", "0.01", 5000)
	conn.Each(3200, func(i int) []any { return []any{"BF.ADD", "user-ids", i} }, nil)
	pipeline(conn, "GUARD.SET product: MAXLOADS 500 BREAKER 5 STALE 5m", "GUARD.SET user: FILTER user-ids MAXLOADS 32 JITTER 10%")

	markup := `<img src=x onerror=alert(1)><b>商品</b>`
	calm, odd, running := time.Duration(0), []string{markup, "\xff\u202e\n", strings.Repeat("long", 500)}, []string{"user:812", "report:weekly"}
	if *screenshots != "" {
		calm, odd = 25*time.Second, nil
	}
	for _, name := range odd {
		conn.Expect("OK", "SET", name, "v")
		conn.Expect("OK", "GUARD.SET", name[:min(len(name), 200)]+":", "FILTER", name[:min(len(name), 200)]+"!")
		running = append(running, name+"?")
	}
	browse(t, cluster.Nodes[0].Dial(), calm, odd)
	time.Sleep(calm * 5 / 4)
	for _, key := range running {
		scenario.Grant(t, conn, key, "LOCK", "10m")
	}

	var found struct {
		Problems, Requests []string
		Sections           map[string]string
	}
	out := browserShell(t).Run(t, "node", "look.mjs", chromium, page, "sesame", "penetration", cmp.Or(*screenshots, t.TempDir()))
	require.NoError(t, json.Unmarshal([]byte(out), &found))
	assert.Empty(t, found.Problems)
	for _, request := range found.Requests {
		assert.True(t, strings.HasPrefix(request, "GET "+page), request)
	}
	assert.Contains(t, found.Sections["advice"], "GUARD.SET product: MATCH '[0-9]{1,20}' MAXLOADS 500 BREAKER 5 STALE 5m")
	assert.Contains(t, found.Sections["nodes"], cluster.Leader().Addr)
	assert.Contains(t, found.Sections["running"], "report:weekly")
	for _, section := range []string{"hot", "running", "guards", "filters"} {
		if odd != nil {
			assert.Contains(t, found.Sections[section], markup, section)
			assert.Contains(t, found.Sections[section], `"\xff\xe2\x80\xae\x0a`, section)
		}
	}
}
