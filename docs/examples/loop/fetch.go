// Package loop is the caller's loop on plain go-redis, to be copied.
package loop

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// Fetch returns key's value, or sql.ErrNoRows if load has said that there is none.
func Fetch(ctx context.Context, rdb *redis.Client, key string, ttl time.Duration,
	load func(context.Context) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	id := rand.Text() // a resent command gets the same token
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		// No WAIT: waiters would fill the pool. Slice, as nulls break StringSlice.
		reply, err := rdb.Do(ctx, "GETORLOCK", key, "LOCK", "3s", "ID", id).Slice()
		if err != nil {
			return "", err
		}
		value, _ := reply[1].(string)
		switch reply[0] {
		case "HIT", "STALE":
			return value, nil
		case "ABSENT":
			return "", sql.ErrNoRows
		case "LOAD":
			return reload(context.WithoutCancel(ctx), rdb, key, reply[2], ttl, load)
		case "REFRESH":
			go func() { _, _ = reload(context.WithoutCancel(ctx), rdb, key, reply[2], ttl, load) }()
			return value, nil
		}
		time.Sleep(pause) // RETRY
	}
}

// reload works for every caller of the key, so it has a deadline of its own.
func reload(ctx context.Context, rdb *redis.Client, key string, token any, ttl time.Duration,
	load func(context.Context) (string, error)) (string, error) {
	loading, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	value, err := load(loading)
	switch {
	case err == nil:
		rdb.Do(ctx, "FILL", key, token, value, ttl.String())
	case errors.Is(err, sql.ErrNoRows):
		rdb.Do(ctx, "FILLABSENT", key, token)
	default:
		rdb.Do(ctx, "UNLOCK", key, token, "FAILED", fmt.Sprintf("%T", err)) // its text may be private
	}
	return value, err
}
