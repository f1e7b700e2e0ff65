// Package shop is an HTTP product service on PostgreSQL, with getProduct written
// twice: on GET and SET (before.go), and on Corral's commands (after.go). The
// latter also has a category page, which has a tag (category.go). No code here
// invalidates anything: "corral feed" does that, as shop.yaml tells it.
package shop

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/corral-cache/corral/client"
)

const (
	// Prefix begins the key of every product.
	Prefix = "product:"
	ttl    = 10 * time.Minute
)

// A Product is one row.
type Product struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Cents int64  `json:"cents"`
}

// A Database is the origin. Its error for a missing row is client.ErrNotFound.
type Database interface {
	Product(ctx context.Context, id string) (Product, error)
	Category(ctx context.Context, id string) ([]Product, error)
	SetPrice(ctx context.Context, id, cents int64) error
}

// A Catalogue is a Plain or a Guarded.
type Catalogue interface {
	getProduct(ctx context.Context, id string) (Product, error)
}

// Handler serves GET /products/{id}, and a Guarded's categories and prices. It
// gives up on a request at the deadline.
func Handler(catalogue Catalogue, deadline time.Duration) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /products/{id}", func(w http.ResponseWriter, r *http.Request) {
		product, err := catalogue.getProduct(r.Context(), r.PathValue("id"))
		respond(w, r, product, err)
	})
	if guarded, ok := catalogue.(Guarded); ok {
		guarded.routeCategories(mux)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), deadline)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

func respond(w http.ResponseWriter, r *http.Request, body any, err error) {
	switch {
	case errors.Is(err, client.ErrNotFound):
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, "please try again", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // fails only if the reader has left
	}
}
