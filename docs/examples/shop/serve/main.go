// Serve runs the shop. It answers /plain/products/{id} with GET and SET, and
// /corral/products/{id} with Corral's commands. $DATABASE_URL names PostgreSQL.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/docs/examples/shop"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	sentinels := flag.String("sentinels", "127.0.0.1:26379", "the Sentinel `addresses` of Corral's nodes, with commas between")
	deadline := flag.Duration("deadline", 5*time.Second, "how long a request may take")
	flag.Parse()

	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	db := shop.Postgres{Pool: pool}
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: strings.Split(*sentinels, ",")})
	// More refreshes than the budget, so that the guard is what limits them.
	cache, err := client.New(rdb, client.Options{MaxRefreshes: 2 * shop.Budget})
	if err != nil {
		log.Fatal(err)
	}

	mux := http.NewServeMux()
	mux.Handle("/plain/", http.StripPrefix("/plain", shop.Handler(shop.Plain{Redis: rdb, DB: db}, *deadline)))
	mux.Handle("/corral/", http.StripPrefix("/corral", shop.Handler(shop.Guarded{Cache: cache, DB: db}, *deadline)))
	log.Fatal(http.ListenAndServe(*listen, mux))
}
