//go:build !race

package limits

import (
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestSilentConnectionsCannotKeepThePeerOrHTTPPort(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	node := cluster.Leader()
	silent := harness.DialMany(t, 2*300, node.PeerAddr, node.HTTPAddr)
	node.Dial().Expect("OK", "SET", "k", "v")
	for _, conn := range silent {
		_, err := conn.Line()
		require.Error(t, err)
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	}
	cluster.Followers()[0].Restart()
	require.Equal(t, http.StatusOK, status(t, node, 16<<10-256))
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, status(t, node, 21<<10), "net/http allows 4 KiB more")
}

func status(t *testing.T, node *harness.Node, header int) int {
	code, _ := get(t, node, "/healthz", header)
	return code
}

func scrape(t *testing.T, node *harness.Node) string {
	_, body := get(t, node, "/metrics", 1)
	return body
}

func get(t *testing.T, node *harness.Node, path string, header int) (code int, body string) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+node.HTTPAddr+path, nil)
	require.NoError(t, err)
	req.Close = true
	req.Header.Set("Cookie", text(header))
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}
