//go:build external

package incident_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/docs/examples/shop"
	"github.com/corral-cache/corral/docs/examples/shop/incident"
	"github.com/corral-cache/corral/tests/harness"
)

func TestIncidents(t *testing.T) {
	stage := incident.NewStage(t, harness.Patience)
	play := func(i incident.Incident, mode incident.Mode, scale float64) incident.Result {
		r := stage.Play(i, mode, incident.Size{Scale: scale, Duration: 2 * time.Second})
		assert.Zero(t, r.Errors, "%s with %s", i.Name, mode)
		return r
	}

	assert.Greater(t, play(incident.FlashSale(), incident.Plain, 0.1).Queries, shop.Budget)
	sale := play(incident.FlashSale(), incident.Guarded, 0.1)
	assert.Equal(t, 1, sale.Queries)
	assert.Len(t, sale.Began, 1, "the chart's source agrees with pg_stat_statements")

	flood := play(incident.Flood(), incident.Plain, 0.1)
	assert.Positive(t, flood.Unknown)
	assert.Equal(t, flood.Unknown, flood.Queries)
	flood = play(incident.Flood(), incident.Guarded, 0.3)
	assert.LessOrEqual(t, float64(flood.Queries), 0.011*float64(flood.Unknown))

	assert.Greater(t, play(incident.MassExpiry(), incident.Plain, 0.4).AtOnce, shop.Budget)
	expiry := play(incident.MassExpiry(), incident.Guarded, 0.4)
	assert.Positive(t, expiry.Queries)
	assert.LessOrEqual(t, expiry.AtOnce, shop.Budget)

	play(incident.Failover(), incident.Guarded, 0.2)
	assert.Len(t, stage.Cluster.Up(), 2)
	stage.Cluster.Start()
	stage.Cluster.WaitConverged()

	stage.Reset(incident.Guarded)
	base := "http://" + stage.Addr + "/corral"
	assert.Contains(t, request(t, http.MethodGet, base+"/categories/3"), `"Product 42","cents":1654}`)
	assert.Contains(t, request(t, http.MethodPut, base+"/products/42?cents=999"), "OK")
	shows := func(path, want string) {
		harness.Eventually(t, path, func() error {
			if page := request(t, http.MethodGet, base+path); !strings.Contains(page, want) {
				return fmt.Errorf("%s lacks %s", page, want)
			}
			return nil
		})
	}
	shows("/categories/3", `"Product 42","cents":999}`)
	shows("/products/42", "999")
	shows("/products/20000", "not found")
	stage.Exec("UPDATE products SET id = 20000 WHERE id = 42")
	shows("/products/42", "not found")
	shows("/products/20000", "Product 42")
	shows("/categories/3", `"id":20000`)
	assert.Contains(t, request(t, http.MethodGet, base+"/categories/999"), "not found")
}

func request(t *testing.T, method, url string) string {
	req, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	reply, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return string(body)
}
