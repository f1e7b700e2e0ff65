package client

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// A Codec turns values into bytes and back. Its functions have the shape of
// those of encoding/json, as do most encoding libraries'.
type Codec struct {
	Marshal   func(value any) ([]byte, error)
	Unmarshal func(data []byte, into any) error
}

// Typed fetches values of type T. Each caller gets a copy of its own, decoded
// from the cached bytes, so a load and a hit give the same result.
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
	data, err := t.client.Fetch(ctx, key, ttl, func(ctx context.Context) (string, error) {
		value, err := load(ctx)
		if err != nil {
			return "", err
		}
		return t.encode(key, value)
	}, opts...)
	if err != nil {
		var zero T
		return zero, err
	}
	return t.decode(key, data)
}

// FetchMany is [Client.FetchMany] for Ts.
func (t Typed[T]) FetchMany(ctx context.Context, keys []string, ttl time.Duration,
	load func(ctx context.Context, keys []string) (map[string]T, error), opts ...Option,
) (map[string]T, error) {
	data, err := t.client.FetchMany(ctx, keys, ttl, func(ctx context.Context, keys []string) (rows, error) {
		values, err := load(ctx, keys)
		if err != nil {
			return nil, err
		}
		return convert(values, t.encode)
	}, opts...)
	if err != nil {
		return nil, err
	}
	return convert(data, t.decode)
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

func convert[From, To any](in map[string]From, f func(key string, value From) (To, error)) (map[string]To, error) {
	out := make(map[string]To, len(in))
	for key, value := range in {
		converted, err := f(key, value)
		if err != nil {
			return nil, err
		}
		out[key] = converted
	}
	return out, nil
}
