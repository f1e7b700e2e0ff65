package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"golang.org/x/term"

	"github.com/corral-cache/corral/cmd/corral/feed"
	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/mysql"
	"github.com/corral-cache/corral/cmd/corral/feed/postgres"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

type feedCmd struct {
	File  string `arg:"" help:"The YAML file that names the database, and maps its tables to keys, tags and filters."`
	DB    int    `name:"db" placeholder:"N" help:"Corral's database (0)."`
	Check bool   `xor:"action" env:"-" help:"Only check the file and the database's set-up."`
	Drop  bool   `xor:"action" env:"-" help:"Remove the feed's replication slot, its position and its filters."`

	connectFlags
}

func (*feedCmd) Help() string {
	return `Each committed change drops the keys and tags of its row. --addr may list several nodes, with commas.

Examples:

  corral feed shop.yaml --check
  corral feed shop.yaml --addr 127.0.0.1:6379

Where shop.yaml is:

  source: postgres://corral@127.0.0.1/shop
  tables:
    products:
      keys: ["product:{id}"]
      tags: ["category:{category_id}"]
      filters: {product-ids: "{id}"}`
}

func (c *feedCmd) Run(ctx context.Context) error {
	file, err := mapping.Read(c.File)
	if err != nil {
		return err
	}
	db, err := openSource(file)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	defer db.Close()
	if c.Check {
		return checkFeed(ctx, file, db)
	}
	nodes, err := c.connectAll(ctx)
	if err != nil && c.Drop {
		return feed.New(file, db, nil).DropWithoutCorral(ctx, os.Stdout, err)
	} else if err != nil {
		return err
	}
	f := feed.New(file, db, nodes)
	f.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	if term.IsTerminal(int(os.Stderr.Fd())) {
		f.Terminal = os.Stderr
	}
	if c.Drop {
		return f.Drop(ctx, os.Stdout)
	}
	return f.Run(ctx)
}

func openSource(file *mapping.File) (source.Database, error) {
	if file.Source.Scheme == "mysql" {
		return mysql.Open(file)
	}
	return postgres.Open(file)
}

func checkFeed(ctx context.Context, file *mapping.File, db source.Database) error {
	if err := feed.New(file, db, nil).Check(ctx); err != nil {
		return err
	}
	fmt.Printf("The feed %q can run.\n", file.Name)
	for _, t := range file.Tables {
		fmt.Printf("%s: keys %q, tags %q, filters %q, stale %v\n", t, t.Keys, t.Tags, t.Filters, t.Stale)
	}
	return nil
}

// connectAll returns a client for each node of --addr. The first is of one that has answered.
func (c *feedCmd) connectAll(ctx context.Context) ([]*redis.Client, error) {
	addrs := strings.Split(strings.ReplaceAll(c.Addr, " ", ""), ",")
	var failures []error
	for i, addr := range addrs {
		flags := c.connectFlags
		flags.Addr = addr
		first, err := flags.connect(ctx, c.DB)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		defer first.Close()
		var nodes []*redis.Client
		for _, addr := range append(addrs[i:], addrs[:i]...) {
			o := first.Options()
			nodes = append(nodes, redis.NewClient(&redis.Options{
				Addr: addr, DB: o.DB, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig, MaxRetries: -1, DialerRetries: 1,
			}))
		}
		return nodes, nil
	}
	return nil, errors.Join(failures...)
}
