package feed

import (
	"context"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	leastCapacity = 1_000_000
	// The pause after a build that failed doubles, since each one reads a whole table.
	firstBuildPause, longestBuildPause = time.Second, 10 * time.Minute
)

// A builder builds the filters that are missing or incomplete, while the stream goes on.
//
// No row falls between the two. The stream adds a row only once it is visible. If that is
// before BF.REBUILD BEGIN, the scan sees the row. If it is after, the add reaches the build too.
type builder struct {
	*Feed
	catalog *source.Catalog
	offers  chan []string
}

func newBuilder(f *Feed, catalog *source.Catalog) *builder {
	return &builder{Feed: f, catalog: catalog, offers: make(chan []string)}
}

// offer names the filters that need a rebuild. A builder that is busy ignores it.
func (b *builder) offer(filters []string) {
	select {
	case b.offers <- filters:
	default:
	}
}

func (b *builder) run(ctx context.Context) error {
	pause := firstBuildPause
	for {
		var filters []string
		select {
		case filters = <-b.offers:
		case <-ctx.Done():
			return ctx.Err()
		}
		if len(filters) == 0 {
			continue
		}
		// Even after a success there is a pause, since the next offer may be older than the build.
		wait := firstBuildPause
		if b.buildAll(ctx, filters) {
			pause = firstBuildPause
		} else {
			wait, pause = pause, min(2*pause, longestBuildPause)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// buildAll reports whether it succeeded. A failure does not stop the feed, since the filter is open meanwhile.
func (b *builder) buildAll(ctx context.Context, filters []string) bool {
	succeeded := true
	for _, name := range filters {
		if err := b.build(ctx, name); err != nil && ctx.Err() == nil {
			b.Log.Error("a filter could not be built, and lets everything through until it is", "filter", name, "cause", err)
			succeeded = false
		}
	}
	return succeeded
}

func (b *builder) build(ctx context.Context, name string) error {
	tables, rows := b.tablesOf(name)
	capacity := min(max(2*rows, leastCapacity), bloomstore.MaxCapacity)
	reply := b.corral.do(ctx, "BF.REBUILD", "BEGIN", name, b.errorRate(ctx, name), capacity)
	if err := failure(reply); err != nil {
		return err
	}
	id, _ := reply.Text()
	u := &upload{corral: b.corral, filter: name, id: id, batch: newBatch(), bar: b.newBar(name, rows)}
	err := u.run(ctx, b.db, tables)
	_ = u.bar.Clear() // it is only a display
	if err != nil {
		b.corral.do(ctx, "BF.REBUILD", "ABORT", name, id) // or else the server drops it once it is idle
		return err
	}
	b.Log.Info("built a filter", "filter", name, "items", u.items)
	return nil
}

// tablesOf returns the tables that feed a filter, and about how many rows they have.
func (b *builder) tablesOf(name string) (tables []*mapping.Table, rows int64) {
	for _, table := range b.File.Tables {
		for _, filter := range table.Filters {
			if filter.Name == name {
				tables = append(tables, table)
				rows += b.catalog.Tables[table].Rows
			}
		}
	}
	return tables, rows
}

// errorRate keeps that of the old filter, which the operator may have chosen.
func (b *builder) errorRate(ctx context.Context, name string) float64 {
	info, _ := b.corral.do(ctx, "BF.INFO", name, "ERROR").Val().(map[any]any)
	if rate, ok := info["Error rate"].(float64); ok {
		return rate
	}
	return bloomstore.DefaultSpec().ErrorRate
}

func (b *builder) newBar(name string, rows int64) *progressbar.ProgressBar {
	if rows <= 0 {
		rows = -1 // it only counts
	}
	return progressbar.NewOptions64(rows,
		progressbar.OptionSetWriter(b.Terminal),
		progressbar.OptionSetDescription(fmt.Sprintf("Building %q", name)),
		progressbar.OptionShowCount(),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond),
	)
}

// An upload sends the rows of tables to a rebuild, and commits it.
type upload struct {
	corral     *corral
	filter, id string
	batch      *batch
	bar        *progressbar.ProgressBar
	items      int64
}

func (u *upload) run(ctx context.Context, db source.Database, tables []*mapping.Table) error {
	for _, table := range tables {
		if err := db.Scan(ctx, table, func(row mapping.Row) error { return u.add(ctx, table, row) }); err != nil {
			return fmt.Errorf("reading %s: %w", table, err)
		}
	}
	if err := u.flush(ctx); err != nil {
		return err
	}
	return failure(u.corral.do(ctx, "BF.REBUILD", "COMMIT", u.filter, u.id))
}

func (u *upload) add(ctx context.Context, table *mapping.Table, row mapping.Row) error {
	for _, filter := range table.Filters {
		if filter.Name == u.filter && u.batch.addItem(filter, row) {
			u.items++
		}
	}
	if u.batch.full() {
		return u.flush(ctx)
	}
	return nil
}

func (u *upload) flush(ctx context.Context) error {
	var commands []command
	u.batch.items.each(func(_ string, items []string) {
		commands = append(commands, withWords(command{"BF.REBUILD", "ADD", u.filter, u.id}, items))
	})
	u.batch = newBatch()
	if total := u.bar.GetMax64(); total > 0 && u.items >= total {
		u.bar.ChangeMax64(u.items + u.items/10 + 1) // the estimate was too low
	}
	_ = u.bar.Set64(u.items) // it is only a display
	for _, reply := range u.corral.send(ctx, replyTime, commands) {
		if err := failure(reply); err != nil {
			return err
		}
	}
	return nil
}
