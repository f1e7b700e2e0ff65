package shop

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/corral-cache/corral/client"
)

const categoryPrefix = "category:"

// productTag is carried by every page that shows the product.
func productTag(id int64) string { return fmt.Sprint(Prefix, id) }

func (s Guarded) getCategory(ctx context.Context, id string) ([]Product, error) {
	return client.JSON[[]Product](s.Cache).Fetch(ctx, categoryPrefix+id, ttl, func(ctx context.Context) ([]Product, error) {
		products, err := s.DB.Category(ctx, id)
		for _, product := range products { // only now is it known what the page depends on
			client.AddTags(ctx, productTag(product.ID))
		}
		return products, err
	})
}

func (s Guarded) setPrice(ctx context.Context, id, cents int64) error {
	if err := s.DB.SetPrice(ctx, id, cents); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // the row has changed, even if the caller has left
	if err := s.Cache.Delete(ctx, fmt.Sprint(Prefix, id)); err != nil {
		return err
	}
	return s.Cache.DeleteTags(ctx, productTag(id)) // also the pages that are being loaded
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
		respond(w, r, "OK", s.setPrice(r.Context(), id, cents))
	})
}
