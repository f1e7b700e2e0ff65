package shop

import (
	"context"
	_ "embed"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corral-cache/corral/client"
)

// Schema creates the shop's tables, and its products.
//
//go:embed schema.sql
var Schema string

// Feed is the file for "corral feed", which does all of the shop's invalidation.
//
//go:embed shop.yaml
var Feed string

// Postgres is the Database that Schema creates.
type Postgres struct{ *pgxpool.Pool }

// Product runs the query that the cache is there to spare.
func (db Postgres) Product(ctx context.Context, id string) (Product, error) {
	var p Product
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return p, client.ErrNotFound
	}
	conn, err := db.Acquire(ctx)
	if err != nil {
		return p, err
	}
	defer conn.Release()
	// pgx would close the connection to cancel a query, which costs more than it saves.
	err = conn.QueryRow(context.WithoutCancel(ctx), "SELECT id, name, cents FROM product($1)", number).
		Scan(&p.ID, &p.Name, &p.Cents)
	if errors.Is(err, pgx.ErrNoRows) {
		return p, client.ErrNotFound
	}
	return p, err
}

// Category lists the products of a category.
func (db Postgres) Category(ctx context.Context, id string) ([]Product, error) {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return nil, client.ErrNotFound
	}
	rows, _ := db.Query(ctx, "SELECT id, name, cents FROM products WHERE category = $1 ORDER BY id", number)
	products, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Product]) // reports the query's error too
	if err == nil && len(products) == 0 {
		return nil, client.ErrNotFound
	}
	return products, err
}

// SetPrice updates a product. It leaves the cache to the feed.
func (db Postgres) SetPrice(ctx context.Context, id, cents int64) error {
	result, err := db.Exec(ctx, "UPDATE products SET cents = $2 WHERE id = $1", id, cents)
	if err == nil && result.RowsAffected() == 0 {
		return client.ErrNotFound
	}
	return err
}
