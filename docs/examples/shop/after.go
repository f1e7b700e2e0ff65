package shop

import (
	"context"
	"slices"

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

// Protect loads the filter and sets the guards. It is needed once, not in each
// process. "corral bloom load" and redis-cli do the same from a shell.
func Protect(ctx context.Context, rdb *redis.Client, db Database, capacity int) error {
	build, err := rdb.Do(ctx, "BF.REBUILD", "BEGIN", filter, 0.01, capacity).Text()
	if err != nil {
		return err
	}
	ids, err := db.IDs(ctx) // after BEGIN, so that no new row is missed
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(ids, 1000) {
		args := []any{"BF.REBUILD", "ADD", filter, build}
		for _, id := range chunk {
			args = append(args, id)
		}
		if err := rdb.Do(ctx, args...).Err(); err != nil {
			return err
		}
	}
	if err := rdb.Do(ctx, "BF.REBUILD", "COMMIT", filter, build).Err(); err != nil {
		return err
	}
	if err := rdb.Do(ctx, "GUARD.SET", categoryPrefix, "MATCH", "[1-9][0-9]{0,2}", "MAXLOADS", Budget).Err(); err != nil {
		return err
	}
	return rdb.Do(ctx, "GUARD.SET", Prefix, "MATCH", "[1-9][0-9]{0,9}", "FILTER", filter,
		"MAXLOADS", Budget, "BREAKER", 5, "STALE", "1m", "JITTER", "10%").Err()
}
