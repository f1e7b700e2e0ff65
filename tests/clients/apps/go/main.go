// The Go application of the conformance suite. tests/clients describes its requests.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/client"
)

type config struct {
	Name, Addr, Username, Password, Prefix string
	Sentinels                              []string

	TLSCA          string `json:"tls_ca"`
	LockMS         int    `json:"lock_ms"`
	ReplyTimeoutMS int    `json:"reply_timeout_ms"`
	MaxFallbacks   int    `json:"max_fallbacks"`
}

type request struct {
	Config             config
	Op, Origin         string
	Keys, Tags         []string
	TTL, Stale, Jitter time.Duration // seconds
}

type rows = map[string]string

// An OriginFailure is the loader's own error.
type OriginFailure struct{ text string }

func (e OriginFailure) Error() string { return e.text }

var caches sync.Map // from a configuration's name to a function that returns its *client.Client

func main() {
	server := http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: http.HandlerFunc(serve), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func serve(w http.ResponseWriter, r *http.Request) {
	values, err := handle(r)
	answer := map[string]any{"values": values}
	if err != nil {
		answer["error"] = map[string]string{"kind": kindOf(err), "text": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func kindOf(err error) string {
	switch {
	case errors.As(err, new(OriginFailure)):
		return "failure"
	case errors.Is(err, sql.ErrNoRows):
		return "ordinary"
	case errors.Is(err, client.ErrOriginDown):
		return "origin_down"
	}
	return "other"
}

func handle(r *http.Request) (rows, error) {
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return nil, err
	}
	get, _ := caches.LoadOrStore(req.Config.Name, sync.OnceValues(req.Config.connect))
	cache, err := get.(func() (*client.Client, error))()
	if err != nil {
		return nil, err
	}
	switch req.Op {
	case "delete":
		return nil, cache.Delete(r.Context(), req.Keys...)
	case "delete_tags":
		return nil, cache.DeleteTags(r.Context(), req.Tags...)
	}
	return req.fetch(r.Context(), cache)
}

func (c config) connect() (*client.Client, error) {
	o := redis.UniversalOptions{Addrs: []string{c.Addr}, Username: c.Username, Password: c.Password, SentinelPassword: c.Password}
	if c.TLSCA != "" {
		pem, err := os.ReadFile(c.TLSCA)
		if err != nil {
			return nil, err
		}
		o.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		o.TLSConfig.RootCAs.AppendCertsFromPEM(pem)
	}
	if c.Sentinels != nil {
		o.Addrs = c.Sentinels
		o.MasterName = "mymaster"
	}
	return client.New(redis.NewUniversalClient(&o).(*redis.Client), client.Options{
		KeyPrefix: c.Prefix, MaxFallbacks: c.MaxFallbacks,
		LockTime: time.Duration(c.LockMS) * time.Millisecond, ReplyTimeout: time.Duration(c.ReplyTimeoutMS) * time.Millisecond,
	})
}

func (r request) fetch(ctx context.Context, cache *client.Client) (rows, error) {
	typed, ttl := client.JSON[string](cache), r.TTL*time.Second
	options := []client.Option{client.Tags(r.Tags...), client.StaleFor(r.Stale * time.Second), client.Jitter(r.Jitter * time.Second)}
	load := func(ctx context.Context, keys []string) (rows, error) { return r.load(ctx, cache, keys) }
	if r.Op == "fetch_many" {
		return typed.FetchMany(ctx, r.Keys, ttl, load, options...)
	}
	key := r.Keys[0]
	value, err := typed.Fetch(ctx, key, ttl, func(ctx context.Context) (string, error) {
		found, err := load(ctx, r.Keys)
		if _, exists := found[key]; err == nil && !exists {
			err = client.ErrNotFound
		}
		return found[key], err
	}, options...)
	if errors.Is(err, client.ErrNotFound) {
		return nil, nil
	}
	return rows{key: value}, err
}

func (r request) load(ctx context.Context, cache *client.Client, keys []string) (rows, error) {
	response, err := http.Get(r.Origin + "?keys=" + strings.Join(keys, ","))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var row struct {
		Tags        []string
		Inner       *request
		Throw, Text string
		Values      map[string]*string
	}
	if err := json.NewDecoder(response.Body).Decode(&row); err != nil {
		return nil, err
	}
	client.AddTags(ctx, row.Tags...)
	var part string
	if row.Inner != nil {
		parts, err := row.Inner.fetch(ctx, cache)
		if err != nil {
			return nil, err
		}
		part = parts[row.Inner.Keys[0]]
	}
	switch row.Throw {
	case "failure":
		return nil, OriginFailure{row.Text}
	case "ordinary":
		return nil, fmt.Errorf("%s: %w", row.Text, sql.ErrNoRows)
	}
	found := rows{}
	for key, value := range row.Values {
		if value != nil {
			found[key] = *value + part
		}
	}
	return found, nil
}
