// Package monitoring tests what an operator sees of running nodes.
package monitoring

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// fetch sends a GET, after any edits to it.
func fetch(t *testing.T, addr, path string, edits ...func(*http.Request)) (int, string) {
	t.Helper()
	return harness.Get(t, http.DefaultClient, "http://"+addr+path, edits...)
}

func status(t *testing.T, addr, path string, edits ...func(*http.Request)) int {
	t.Helper()
	code, _ := fetch(t, addr, path, edits...)
	return code
}

func withPassword(password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth("anyone", password) }
}

func withHost(host string) func(*http.Request) { return func(r *http.Request) { r.Host = host } }

func TestReadinessFollowsQuorum(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{Password: "sesame"})
	node := cluster.Nodes[0]
	await := func(want string) {
		harness.Eventually(t, "/readyz to say "+want, func() error {
			if code, body := fetch(t, node.HTTPAddr, "/readyz"); fmt.Sprint(code, " ", body) != want+"\n" {
				return fmt.Errorf("it says %d %s", code, body)
			}
			return nil
		})
	}
	await("200 ok")
	cluster.Nodes[1].Kill()
	cluster.Nodes[2].Kill()
	await("503 without quorum")
	require.Equal(t, http.StatusOK, status(t, node.HTTPAddr, "/healthz"))
}

func privatePaths() []string { return []string{"/", "/live.json", "/metrics"} }

func TestPasswordGuardsAllButTheProbes(t *testing.T) {
	t.Parallel()
	addr := harness.StartNode(t, harness.Options{Memory: true, Password: "sé:same"}).HTTPAddr
	for _, path := range privatePaths() {
		require.Equal(t, http.StatusUnauthorized, status(t, addr, path), path)
		require.Equal(t, http.StatusUnauthorized, status(t, addr, path, withPassword("wrong")), path)
		require.Equal(t, http.StatusOK, status(t, addr, path, withPassword("sé:same"), withHost("cache.example.com")), path)
	}
}

func TestThePagesOwnPollsRaiseNoPrompt(t *testing.T) {
	t.Parallel()
	addr := harness.StartNode(t, harness.Options{Memory: true, Password: "sesame"}).HTTPAddr
	for requestedWith, prompts := range map[string]bool{"": true, "fetch": false} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+"/live.json", nil)
		require.NoError(t, err)
		req.Header.Set("X-Requested-With", requestedWith)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, http.StatusUnauthorized, resp.StatusCode)
		require.Equal(t, prompts, resp.Header.Get("WWW-Authenticate") != "")
	}
}

func TestWithoutPasswordOnlyTheNodesOwnNamesAreAnswered(t *testing.T) {
	t.Parallel()
	addr := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--advertise", "cache.example.com:6379"}}).HTTPAddr
	for _, path := range privatePaths() {
		for _, host := range []string{"localhost:8379", "10.1.2.3", "[::1]:8379", "corral1:8379", "Cache.example.com:8379"} {
			require.Equal(t, http.StatusOK, status(t, addr, path, withHost(host)), host)
		}
		for _, host := range []string{"other.example.com:8379", "127.0.0.1.example.com", "localhost.example.com"} {
			require.Equal(t, http.StatusMisdirectedRequest, status(t, addr, path, withHost(host)), host)
		}
	}
	post := func(r *http.Request) { r.Method = http.MethodPost }
	require.Equal(t, http.StatusMethodNotAllowed, status(t, addr, "/", post))
}

func TestTLSCoversTheHTTPPort(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	node := harness.NewNode(t, harness.Options{Memory: true, Password: "sesame", Flags: cert.Flags()})
	node.TLS = cert.Client
	node.Restart()
	node.Dial().Expect("OK", "SET", "k", "v")
	site := node.WaitLog(`url=(\S+)`)[0]
	require.Equal(t, "https://"+node.HTTPAddr, site)

	// Like a browser, this client offers HTTP/2.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: cert.Client.Clone(), ForceAttemptHTTP2: true}}
	defer client.CloseIdleConnections()
	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/": "<html", "/live.json": "Verdict", "/metrics": "corral_"} {
		code, body := harness.Get(t, client, site+path, withPassword("sesame"))
		require.Equal(t, http.StatusOK, code, path)
		require.Contains(t, body, want, path)

		code, body = fetch(t, node.HTTPAddr, path, withPassword("sesame"))
		require.Equal(t, http.StatusBadRequest, code, "%s without TLS", path)
		require.NotContains(t, body, want, path)
	}
	for _, path := range privatePaths() {
		code, _ := harness.Get(t, client, site+path)
		require.Equal(t, http.StatusUnauthorized, code, path)
	}
}

func TestHTTPFlag(t *testing.T) {
	t.Parallel()
	served := regexp.MustCompile(`url=http://(\S+)`)
	start := func(flags ...string) string {
		p := harness.Spawn(t, append([]string{harness.Binary(t), "--memory", "--listen", "127.0.0.1:0"}, flags...)...)
		harness.Eventually(t, "the start to end", func() error {
			if p.Running() && !regexp.MustCompile(`msg=listening`).MatchString(p.Log()) {
				return fmt.Errorf("the log is %q", p.Log())
			}
			return nil
		})
		return p.Log()
	}
	require.Equal(t, http.StatusOK, status(t, served.FindStringSubmatch(start())[1], "/healthz"))
	require.NotRegexp(t, served, start("--http", "off"))
	require.Contains(t, start("--http", "0.0.0.0:0"), "--http 0.0.0.0:0 can be reached from other machines")
}
