package shop

import (
	"context"
	"encoding/json"

	"github.com/redis/go-redis/v9"
)

// Plain caches products in the usual way.
type Plain struct {
	Redis *redis.Client
	DB    Database
}

func (s Plain) getProduct(ctx context.Context, id string) (Product, error) {
	var product Product
	if data, err := s.Redis.Get(ctx, Prefix+id).Bytes(); err == nil {
		err = json.Unmarshal(data, &product)
		return product, err
	}
	product, err := s.DB.Product(ctx, id) // every caller who missed runs this
	if err != nil {
		return product, err // a missing row is asked for again and again
	}
	data, err := json.Marshal(product)
	if err == nil {
		s.Redis.Set(ctx, Prefix+id, data, ttl) // may put an old row back after a DEL
	}
	return product, err
}
