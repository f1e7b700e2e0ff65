package client

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A Codec turns values into bytes and back. Its functions have the shape of
// those of encoding/json, as do most encoding libraries'.
type Codec struct {
	Marshal   func(value any) ([]byte, error)
	Unmarshal func(data []byte, into any) error
}

// Typed fetches values of type T. Each caller gets a copy of its own, decoded
// from the cached bytes, so a load and a hit give the same result. A cached value
// that cannot be decoded, as after a deploy, is a miss.
type Typed[T any] struct {
	client *Client
	codec  Codec
}

// WithCodec returns a view of c whose values are Ts, encoded by codec.
func WithCodec[T any](c *Client, codec Codec) Typed[T] { return Typed[T]{c, codec} }

// JSON returns a view of c whose values are Ts, encoded as JSON.
func JSON[T any](c *Client) Typed[T] { return WithCodec[T](c, Codec{json.Marshal, json.Unmarshal}) }

// Fetch is [Client.Fetch] for a T.
func (t Typed[T]) Fetch(ctx context.Context, key string, ttl time.Duration,
	load func(context.Context) (T, error), opts ...Option,
) (T, error) {
	loadEncoded := func(ctx context.Context) (string, error) {
		value, err := load(ctx)
		if err != nil {
			return "", err
		}
		return t.encode(key, value)
	}
	var zero T
	for try := 1; ; try++ {
		data, err := t.client.Fetch(ctx, key, ttl, loadEncoded, optionsFor(try, opts)...)
		if err != nil {
			return zero, err
		}
		value, err := t.decode(key, data)
		if err == nil || try == lastTry {
			return value, err
		}
		t.client.discard(ctx, key, data)
	}
}

// FetchMany is [Client.FetchMany] for Ts.
func (t Typed[T]) FetchMany(ctx context.Context, keys []string, ttl time.Duration,
	load func(ctx context.Context, keys []string) (map[string]T, error), opts ...Option,
) (map[string]T, error) {
	loadEncoded := func(ctx context.Context, keys []string) (rows, error) {
		values, err := load(ctx, keys)
		if err != nil {
			return nil, err
		}
		return t.encodeAll(values)
	}
	values := make(map[string]T, len(keys))
	for try := 1; ; try++ {
		found, err := t.client.FetchMany(ctx, keys, ttl, loadEncoded, optionsFor(try, opts)...)
		if err != nil {
			return nil, err
		}
		keys = nil
		for key, data := range found {
			value, err := t.decode(key, data)
			switch {
			case err == nil:
				values[key] = value
			case try == lastTry:
				return nil, err
			default:
				t.client.discard(ctx, key, data)
				keys = append(keys, key)
			}
		}
		if len(keys) == 0 {
			return values, nil
		}
	}
}

// lastTry goes past the cache. During a deploy, the old version may win each load.
const lastTry = 3

func optionsFor(try int, opts []Option) []Option {
	if try < lastTry {
		return opts
	}
	return append(slices.Clip(opts), Fresh(), func(p policy) policy {
		p.uncached = true
		return p
	})
}

func (t Typed[T]) encode(key string, value T) (string, error) {
	data, err := t.codec.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("corral: encoding %q: %w", key, err)
	}
	return string(data), nil
}

func (t Typed[T]) decode(key, data string) (T, error) {
	var value, zero T
	if err := t.codec.Unmarshal([]byte(data), &value); err != nil {
		return zero, fmt.Errorf("corral: decoding %q: %w", key, err)
	}
	return value, nil
}

func (t Typed[T]) encodeAll(values map[string]T) (rows, error) {
	encoded := make(rows, len(values))
	for key, value := range values {
		data, err := t.encode(key, value)
		if err != nil {
			return nil, err
		}
		encoded[key] = data
	}
	return encoded, nil
}
