package shop

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/client"
)

const (
	// Budget is the most product queries that Corral lets run at once.
	Budget = 20
	filter = "product-ids"
)

// Guarded caches products through Corral's commands.
type Guarded struct {
	Cache *client.Client
	DB    Database
}

func (s Guarded) getProduct(ctx context.Context, id string) (Product, error) {
	return client.JSON[Product](s.Cache).Fetch(ctx, Prefix+id, ttl, func(ctx context.Context) (Product, error) {
		return s.DB.Product(ctx, id)
	})
}

// Protect sets the guards. It is needed once, not in each process, and redis-cli
// does the same from a shell. The filter is built and kept by "corral feed".
func Protect(ctx context.Context, rdb *redis.Client) error {
	if err := rdb.Do(ctx, "GUARD.SET", categoryPrefix, "MATCH", "[1-9][0-9]{0,2}", "MAXLOADS", Budget).Err(); err != nil {
		return err
	}
	return rdb.Do(ctx, "GUARD.SET", Prefix, "MATCH", "[1-9][0-9]{0,9}", "FILTER", filter,
		"MAXLOADS", Budget, "BREAKER", 5, "STALE", "1m", "JITTER", "10%").Err()
}
