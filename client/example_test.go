package client_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

// withServer runs an example against a server of its own.
func withServer(example func(addr string)) {
	t := new(harness.Program)
	t.Run(func() { example(harness.StartNode(t, harness.Options{Memory: true}).Addr) })
}

// withCache runs an example with a Client of its own.
func withCache(example func(ctx context.Context, cache *client.Client)) {
	withServer(func(addr string) {
		rdb := redis.NewClient(&redis.Options{Addr: addr})
		defer rdb.Close()
		cache, err := client.New(rdb, client.Options{ReplyTimeout: harness.Patience})
		if err != nil {
			log.Fatal(err)
		}
		defer cache.Close()
		example(context.Background(), cache)
	})
}

func Example() {
	withServer(greet)
	// Output:
	// asking the database
	// howdy <nil>
	// howdy <nil>
}

func greet(addr string) {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	defer rdb.Close()
	cache, err := client.New(rdb, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	for range 2 {
		greeting, err := cache.Fetch(context.Background(), "greeting", time.Minute, func(context.Context) (string, error) {
			fmt.Println("asking the database") // once, however many callers and processes
			return "howdy", nil                // or client.ErrNotFound
		})
		fmt.Println(greeting, err)
	}
}

func ExampleJSON() {
	withCache(func(ctx context.Context, cache *client.Client) {
		type product struct {
			Name  string
			Cents int
		}
		products := client.JSON[product](cache)
		fmt.Println(products.Fetch(ctx, "product:7", time.Hour, func(context.Context) (product, error) {
			return product{"Lasso", 1999}, nil
		}, client.StaleFor(time.Minute), client.Jitter(5*time.Minute)))
	})
	// Output: {Lasso 1999} <nil>
}

func ExampleClient_FetchMany() {
	withCache(func(ctx context.Context, cache *client.Client) {
		load := func(_ context.Context, keys []string) (map[string]string, error) {
			fmt.Println("one query for", keys)
			return map[string]string{"a": "Axe", "b": "Boot"}, nil // there is no row c
		}
		fmt.Println(cache.FetchMany(ctx, []string{"a", "c"}, time.Hour, load))
		fmt.Println(cache.FetchMany(ctx, []string{"a", "b", "c"}, time.Hour, load))
	})
	// Output:
	// one query for [a c]
	// map[a:Axe] <nil>
	// one query for [b]
	// map[a:Axe b:Boot] <nil>
}

func ExampleAddTags() {
	withCache(listPrices)
	// Output:
	// axe 30, boot 45 <nil>
	// axe 30, boot 40 <nil>
}

func listPrices(ctx context.Context, cache *client.Client) {
	prices := map[string]int{"axe": 30, "boot": 45} // the database
	list := func(ctx context.Context) (string, error) {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(prices)) {
			client.AddTags(ctx, "product:"+name)
			lines = append(lines, fmt.Sprint(name, " ", prices[name]))
		}
		return strings.Join(lines, ", "), nil
	}
	fmt.Println(cache.Fetch(ctx, "list", time.Hour, list))

	prices["boot"] = 40
	if err := cache.DeleteTags(ctx, "product:boot"); err != nil { // after the commit
		log.Fatal(err)
	}
	fmt.Println(cache.Fetch(ctx, "list", time.Hour, list))
}

// A fetch inside a loader passes its tags to the outer value.
func ExampleTags() {
	withCache(func(ctx context.Context, cache *client.Client) {
		row := "Lasso"
		page := func(ctx context.Context) (string, error) {
			name, err := cache.Fetch(ctx, "name:7", client.Forever, func(context.Context) (string, error) {
				return row, nil
			}, client.Tags("product:7"))
			return "<h1>" + name + "</h1>", err
		}
		fmt.Println(cache.Fetch(ctx, "page:7", time.Hour, page))
		row = "Lariat"
		if err := cache.DeleteTags(ctx, "product:7"); err != nil {
			log.Fatal(err)
		}
		fmt.Println(cache.Fetch(ctx, "page:7", time.Hour, page))
	})
	// Output:
	// <h1>Lasso</h1> <nil>
	// <h1>Lariat</h1> <nil>
}

func ExampleForKey() {
	withCache(func(ctx context.Context, cache *client.Client) {
		makers := map[string]string{"axe": "acme", "boot": "bravo"}
		load := func(ctx context.Context, keys []string) (map[string]string, error) {
			fmt.Println("one query for", keys)
			for _, key := range keys {
				client.AddTags(client.ForKey(ctx, key), "maker:"+makers[key])
			}
			return makers, nil
		}
		fmt.Println(cache.FetchMany(ctx, []string{"axe", "boot"}, time.Hour, load))
		if err := cache.DeleteTags(ctx, "maker:bravo"); err != nil {
			log.Fatal(err)
		}
		fmt.Println(cache.FetchMany(ctx, []string{"axe", "boot"}, time.Hour, load))
	})
	// Output:
	// one query for [axe boot]
	// map[axe:acme boot:bravo] <nil>
	// one query for [boot]
	// map[axe:acme boot:bravo] <nil>
}

func ExampleClient_Invalidate() {
	withCache(func(ctx context.Context, cache *client.Client) {
		price := func(row string, opts ...client.Option) {
			fmt.Println(cache.Fetch(ctx, "price", time.Hour, func(context.Context) (string, error) { return row, nil }, opts...))
		}
		price("10")
		if err := cache.Invalidate(ctx, "price"); err != nil { // the row now says 12
			log.Fatal(err)
		}
		price("12")                 // gets the old price at once, and starts the reload
		price("12", client.Fresh()) // waits for the reload
	})
	// Output:
	// 10 <nil>
	// 10 <nil>
	// 12 <nil>
}
