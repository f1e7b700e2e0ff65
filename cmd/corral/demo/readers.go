package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	ttl   = 60 // seconds
	pause = 50 * time.Millisecond
	// longestWait allows for a busy machine, and is below the client's timeout.
	longestWait = "4s"
)

// A caller is one application thread, with a connection to itself.
type caller struct {
	conn     *redis.Conn
	origin   *origin
	requests int64
}

func (c *caller) do(ctx context.Context, args ...any) *redis.Cmd {
	c.requests++
	return c.conn.Do(ctx, args...)
}

// A reader is a way to get a product through the cache.
type reader func(ctx context.Context, c *caller, key string, id int) (string, error)

func getAndSet(ctx context.Context, c *caller, key string, id int) (string, error) {
	value, err := c.do(ctx, "GET", key).Text()
	if !errors.Is(err, redis.Nil) {
		return value, err
	}
	value = c.origin.load(id)
	return value, c.do(ctx, "SET", key, value, "EX", ttl).Err()
}

// mutex is the usual cure on Redis: one caller takes a lock, and the rest poll.
func mutex(ctx context.Context, c *caller, key string, id int) (string, error) {
	for ; ; time.Sleep(pause) {
		value, err := c.do(ctx, "GET", key).Text()
		if !errors.Is(err, redis.Nil) {
			return value, err
		}
		err = c.do(ctx, "SET", "lock:"+key, 1, "NX", "EX", ttl).Err()
		if err == nil {
			// The holder before this one may have set the key, so look again.
			value, err = getAndSet(ctx, c, key, id)
			return value, errors.Join(err, c.do(ctx, "DEL", "lock:"+key).Err())
		}
		if !errors.Is(err, redis.Nil) {
			return "", err
		}
	}
}

func unfiltered(ctx context.Context, c *caller, key string, id int) (string, error) {
	return getOrLock(ctx, c, key, id)
}

func filtered(ctx context.Context, c *caller, key string, id int) (string, error) {
	return getOrLock(ctx, c, key, id, "FILTER", filter, id)
}

func getOrLock(ctx context.Context, c *caller, key string, id int, options ...any) (string, error) {
	for ; ; time.Sleep(pause) {
		reply, err := c.do(ctx, append([]any{"GETORLOCK", key, "WAIT", longestWait}, options...)...).Slice()
		if err != nil {
			return "", err
		}
		switch status, token := reply[0], reply[2]; status {
		case "RETRY":
		case "ABSENT":
			return "", nil
		case "LOAD":
			value := c.origin.load(id)
			if value == "" {
				return "", c.do(ctx, "FILLABSENT", key, token).Err()
			}
			return value, c.do(ctx, "FILL", key, token, value, ttl).Err()
		default:
			return fmt.Sprint(reply[1]), nil
		}
	}
}
