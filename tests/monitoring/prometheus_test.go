//go:build external

package monitoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/docs/examples/shop/incident"
	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

const monitoringDir = "../../docs/monitoring"

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(monitoringDir, name))
	require.NoError(t, err)
	return string(text)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	harness.Shell{Dir: monitoringDir, Stdin: stdin}.Run(t, append([]string{harness.Tool(t, "prometheus", "promtool")}, args...)...)
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "test", "rules", "alerts_test.yml")
	for _, match := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "alerts.yml"), -1) {
		assert.Contains(t, read(t, "alerts_test.yml"), "alertname: "+match[1]+"\n")
		assert.Contains(t, read(t, "../runbook.md"), "## "+match[1]+"\n")
	}
	assert.NotRegexp(t, `\[(\d+s|[12]m)\]`, read(t, "alerts.yml"), "at one scrape a minute, such a window may hold a single sample")
	assert.NotRegexp(t, `interval: \d+s`, read(t, "alerts_test.yml"))
	for _, match := range regexp.MustCompile(`[^:]corral_(\w+?)(_count)?\b`).FindAllStringSubmatch(read(t, "alerts.yml"), -1) {
		assert.Contains(t, read(t, "../monitoring.md"), "`"+match[1]+"`")
	}
}

type prometheus struct {
	t    *testing.T
	addr string
}

// startPrometheus runs the configuration and the rules that are shipped, on these
// nodes and with each minute a second.
func startPrometheus(t *testing.T, nodes []*harness.Node) prometheus {
	dir, p := t.TempDir(), prometheus{t, harness.FreeAddr(t)}
	durations := regexp.MustCompile(`(\[|for: |offset |interval: )(\d+[sm])\b`)
	quicken := func(text string) string {
		return durations.ReplaceAllStringFunc(text, func(found string) string {
			parts := durations.FindStringSubmatch(found)
			d, err := time.ParseDuration(parts[2])
			require.NoError(t, err)
			return fmt.Sprint(parts[1], max(d/60, 250*time.Millisecond).Milliseconds(), "ms")
		})
	}
	pairs := []string{"/secrets/password", filepath.Join(dir, "password")}
	for i, node := range nodes {
		pairs = append(pairs, fmt.Sprintf("corral%d:8379", i+1), node.HTTPAddr)
	}
	for name, text := range map[string]string{
		"prometheus.yml": strings.NewReplacer(pairs...).Replace(quicken(read(t, "prometheus.yml"))),
		"alerts.yml":     quicken(read(t, "alerts.yml")),
		"password":       nodes[0].Password,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	process := harness.Spawn(t, harness.Tool(t, "prometheus", "prometheus"), "--config.file", filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", p.addr)
	process.Await("Prometheus", func() error { return p.finds(`sum(up) == 3`) })
	return p
}

// finds fails unless a query has a result.
func (p prometheus) finds(query string) error {
	resp, err := http.PostForm("http://"+p.addr+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var reply struct {
		Error string
		Data  struct{ Result []any }
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || len(reply.Data.Result) == 0 {
		return fmt.Errorf("%s finds nothing: %s %w", query, reply.Error, err)
	}
	return nil
}

func (p prometheus) await(query string) {
	p.t.Helper()
	harness.Eventually(p.t, query, func() error { return p.finds(query) })
}

func TestDashboardQueriesFindData(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{Password: "sesame"})
	conn := cluster.Leader().Dial()
	pipeline(conn, "BF.ADD ids 1", "GUARD.SET p: FILTER ids MAXLOADS 5 RATE 5 BREAKER 3", "GETORLOCK p:2", "GET k", "GUARD.SET \xff\"\\ FILTER \xfe")
	conn.Expect("1", "FILLABSENT", "p:1", scenario.Grant(t, conn, "p:1"))
	_, scraped := fetch(t, cluster.Leader().HTTPAddr, "/metrics", withPassword("sesame"))
	promtool(t, scraped, "check", "metrics")
	for _, match := range regexp.MustCompile(`# TYPE (corral_\w+)`).FindAllStringSubmatch(scraped, -1) {
		assert.Contains(t, read(t, "../monitoring.md"), "`"+strings.TrimPrefix(match[1], "corral_")+"`")
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, "grafana/corral.json")), &dashboard))
	p, queries := startPrometheus(t, cluster.Nodes), 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			p.await(strings.NewReplacer("$job", "corral", "$__rate_interval", "1m").Replace(target.Expr))
			queries++
		}
	}
	require.Greater(t, queries, 30)
}

func TestAlertsFireInTheShopsIncidents(t *testing.T) {
	t.Parallel()
	stage := incident.NewStage(t, 5*time.Second)
	p := startPrometheus(t, stage.Cluster.Nodes)
	conn := stage.Cluster.Leader().Dial()
	conn.Expect("OK", "SET", "k", "v")
	harness.Eventually(t, "a healthy past", func() error {
		conn.Each(100, func(int) []any { return []any{"GET", "k"} }, nil)
		if p.finds(`ALERTS{alertstate="firing"}`) == nil {
			return errors.New("an alert fires")
		}
		return p.finds(`job:corral_hits_per_read:ratio_rate3m offset 2s`)
	})

	for _, play := range []struct {
		incident.Incident
		alerts []string
	}{
		{incident.MassExpiry(), []string{`Incident",kind="avalanche`, "ExpiryWave", "OriginLoadSpike", "HitRateDropped"}},
		{incident.Flood(), []string{`Incident",kind="penetration`, "HitRateLow"}},
		{incident.FlashSale(), []string{`Incident",kind="breakdown`}},
		{incident.Failover(), []string{"NodeLagging"}},
	} {
		began := time.Now()
		stage.Play(play.Incident, incident.Plain, incident.Size{Scale: 0.2, Duration: incident.Onset + 3*time.Second})
		for _, alert := range play.alerts {
			harness.Eventually(t, play.Name+" to raise "+alert, func() error {
				return p.finds(fmt.Sprintf(`count_over_time(ALERTS{alertstate="firing",alertname="Corral%s"}[%dms])`, alert, time.Since(began).Milliseconds()))
			})
		}
	}
	stage.Cluster.Leader().Kill()
	p.await(`ALERTS{alertstate="firing",alertname="CorralNoLeader"}`)
}
