package shop_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/docs/examples/shop"
	"github.com/corral-cache/corral/tests/harness"
)

// oneRow has only product 7. Its queries end when want of them have begun.
type oneRow struct {
	shop.Database
	queries atomic.Int64
	want    int64
	begun   chan struct{}
}

func (db *oneRow) Product(ctx context.Context, id string) (shop.Product, error) {
	if db.queries.Add(1) == db.want {
		close(db.begun)
	}
	select {
	case <-db.begun:
	case <-ctx.Done():
		return shop.Product{}, ctx.Err()
	}
	if id != "7" {
		return shop.Product{}, client.ErrNotFound
	}
	return shop.Product{ID: 7, Name: "Lasso", Cents: 1999}, nil
}

// visit sends a herd of 50 for the product, one more, and three for unknown ids.
func visit(t *testing.T, catalogue shop.Catalogue) {
	get := func(id string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		shop.Handler(catalogue, harness.Patience).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/products/"+id, nil))
		return w
	}
	lasso := func() { assert.JSONEq(t, `{"id":7,"name":"Lasso","cents":1999}`, get("7").Body.String()) }
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(lasso)
	}
	wg.Wait()
	lasso()
	for _, id := range []string{"8", "8", "-1"} {
		assert.Equal(t, http.StatusNotFound, get(id).Code)
	}
}

func TestGetProductBefore(t *testing.T) {
	db := &oneRow{want: 50, begun: make(chan struct{})}
	visit(t, shop.Plain{Redis: harness.StartNode(t, harness.Options{Memory: true}).Client(), DB: db})
	assert.EqualValues(t, 53, db.queries.Load())
}

func TestGetProductAfter(t *testing.T) {
	db := &oneRow{want: 1, begun: make(chan struct{})}
	rdb := harness.StartNode(t, harness.Options{Memory: true}).Client()
	require.NoError(t, rdb.BFAdd(t.Context(), "product-ids", 7).Err()) // as the feed would
	require.NoError(t, shop.Protect(t.Context(), rdb))
	cache, err := client.New(rdb, client.Options{ReplyTimeout: harness.Patience})
	require.NoError(t, err)
	defer cache.Close()
	visit(t, shop.Guarded{Cache: cache, DB: db})
	assert.EqualValues(t, 1, db.queries.Load())
}
