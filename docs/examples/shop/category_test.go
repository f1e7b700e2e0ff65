package shop_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/docs/examples/shop"
	"github.com/corral-cache/corral/tests/harness"
)

// shelf has product 7 in category 1.
type shelf struct {
	shop.Database
	cents, queries atomic.Int64
	afterRead      chan func() // what happens while the next query's result is on its way
}

func (db *shelf) Product(context.Context, string) (shop.Product, error) {
	return shop.Product{ID: 7, Name: "Lasso", Cents: db.cents.Load()}, nil
}

func (db *shelf) Category(ctx context.Context, id string) ([]shop.Product, error) {
	if id != "1" {
		return nil, client.ErrNotFound
	}
	db.queries.Add(1)
	product, err := db.Product(ctx, "7")
	select {
	case race := <-db.afterRead:
		race()
	default:
	}
	return []shop.Product{product}, err
}

func (db *shelf) SetPrice(_ context.Context, _, cents int64) error {
	db.cents.Store(cents)
	return nil
}

// The test stands in for the feed. TestIncidents runs the real one.
func TestACategoryPageFollowsItsProducts(t *testing.T) {
	cache, err := client.New(harness.StartNode(t, harness.Options{Memory: true}).Client(), client.Options{ReplyTimeout: harness.Patience})
	require.NoError(t, err)
	defer cache.Close()
	db := &shelf{afterRead: make(chan func(), 1)}
	handler := shop.Handler(shop.Guarded{Cache: cache, DB: db}, harness.Patience)
	expect := func(method, path string, code int, body string) {
		t.Helper()
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(method, path, nil))
		assert.Equal(t, code, w.Code)
		assert.Contains(t, w.Body.String(), body)
	}
	put := func(path string) {
		expect(http.MethodPut, path, http.StatusOK, "OK")
		require.NoError(t, cache.DeleteTags(t.Context(), "category:1"))
	}
	shows := func(path, cents string) { expect(http.MethodGet, path, http.StatusOK, `"cents":`+cents+"}") }

	// The row changes under the first load.
	db.afterRead <- func() { put("/products/7?cents=10") }
	shows("/categories/1", "0")
	shows("/categories/1", "10")
	shows("/categories/1", "10")
	assert.EqualValues(t, 2, db.queries.Load())

	put("/products/7?cents=20")
	shows("/categories/1", "20")

	expect(http.MethodGet, "/categories/2", http.StatusNotFound, "")
	expect(http.MethodPut, "/products/7?cents=free", http.StatusBadRequest, "whole numbers")
}
