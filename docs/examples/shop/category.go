package shop

import (
	"context"
	"net/http"
	"strconv"

	"github.com/corral-cache/corral/client"
)

const categoryPrefix = "category:"

func (s Guarded) getCategory(ctx context.Context, id string) ([]Product, error) {
	return client.JSON[[]Product](s.Cache).Fetch(ctx, categoryPrefix+id, ttl, func(ctx context.Context) ([]Product, error) {
		client.AddTags(ctx, categoryPrefix+id) // the feed deletes it when a product joins, leaves or changes
		return s.DB.Category(ctx, id)
	})
}

// routeCategories adds GET /categories/{id}, and PUT /products/{id}?cents=N.
func (s Guarded) routeCategories(mux *http.ServeMux) {
	mux.HandleFunc("GET /categories/{id}", func(w http.ResponseWriter, r *http.Request) {
		products, err := s.getCategory(r.Context(), r.PathValue("id"))
		respond(w, r, products, err)
	})
	mux.HandleFunc("PUT /products/{id}", func(w http.ResponseWriter, r *http.Request) {
		id, badID := strconv.ParseInt(r.PathValue("id"), 10, 64)
		cents, badCents := strconv.ParseInt(r.FormValue("cents"), 10, 64)
		if badID != nil || badCents != nil || cents < 0 {
			http.Error(w, "the id and cents must be whole numbers", http.StatusBadRequest)
			return
		}
		respond(w, r, "OK", s.DB.SetPrice(r.Context(), id, cents))
	})
}
