// Package feed keeps a cache right by following its database's change log.
//
// A session reads a source.Stream. Its applier waits until each commit is visible, adds new ids
// to the filters, and drops the keys and tags that the mapping gives for each row. Its beat
// then stores the position in Corral, under a lease that only one process has at a time.
// Everything that a feed sends is safe to repeat, so after any failure it simply goes on from there.
package feed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/cachestore/feeds"
	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	// standbyEvery is how often a process that waits asks for the lease.
	standbyEvery = 250 * time.Millisecond
	// leaseOutlasted is long enough for the lease of a process that was killed to run out.
	leaseOutlasted = feeds.LeaseTime*time.Millisecond + time.Second
	// The pause after a session that failed doubles, unless the session had lasted.
	firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
)

// A Feed is one process's part in following a database.
type Feed struct {
	File *mapping.File
	Log  *slog.Logger
	// Terminal gets the progress bars.
	Terminal io.Writer

	db     source.Database
	corral *corral
	holder string
	// lost is why the last session could not read on, until another has started afresh.
	lost *source.LostError
}

// New returns a feed from a database to the nodes of one cluster, whose clients must not resend.
func New(file *mapping.File, db source.Database, nodes []*redis.Client) *Feed {
	host, _ := os.Hostname() // it only helps the operator to find the process
	return &Feed{
		File: file, Log: slog.Default(), Terminal: io.Discard,
		db: db, corral: &corral{nodes: nodes},
		holder: fmt.Sprintf("%.100s/%d/%.6s", host, os.Getpid(), rand.Text()),
	}
}

// Check says what keeps the feed from running, if anything does. It changes nothing.
func (f *Feed) Check(ctx context.Context) error {
	_, err := f.inspect(ctx)
	return err
}

func (f *Feed) inspect(ctx context.Context) (*source.Catalog, error) {
	catalog, err := f.db.Inspect(ctx)
	if _, wrong := errors.AsType[*source.SetupError](err); wrong {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the database: %w", err)
	}
	var problems source.SetupError
	for _, table := range f.File.Tables {
		for _, key := range table.Keys {
			if key.MatchesAnyKey(catalog.Tables[table].Kinds) {
				problems.Add(fmt.Sprintf("The key %q of %s is only text columns, so a TRUNCATE would have to clear every key. Give it a prefix.", key, table))
			}
		}
	}
	return catalog, problems.OrNil()
}

// Run works, or stands by for another process, until ctx ends or the set-up is wrong. Once
// it has reached the database, it outlasts any outage of that or of Corral.
func (f *Feed) Run(ctx context.Context) error {
	err := f.follow(ctx)
	if wrong, ok := errors.AsType[*source.SetupError](err); ok && wrong.Unlogged {
		if err := f.voidPosition(ctx); err != nil {
			f.Log.Error("the log lacks changes, and Corral could not be told, so use --drop before the next start", "cause", err)
		}
	}
	return err
}

// voidPosition has the next start clear what is mapped, if Corral knows the feed.
func (f *Feed) voidPosition(ctx context.Context) error {
	reply := f.corral.do(ctx, "FEED.LIST")
	listed, _ := reply.Slice()
	known := slices.ContainsFunc(listed, func(entry any) bool {
		fields, _ := entry.(map[any]any)
		return fields["name"] == f.File.Name
	})
	if !known {
		return failure(reply)
	}
	wait, cancel := context.WithTimeout(ctx, leaseOutlasted)
	defer cancel()
	lease, err := f.awaitLease(wait)
	if err != nil {
		return err
	}
	defer lease.release(ctx)
	_, err = lease.renew(ctx, voidBookmark, time.Time{})
	return err
}

func (f *Feed) follow(ctx context.Context) error {
	if err := f.Check(ctx); err != nil {
		return err
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := f.takeTurn(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if isFinal(err) {
			return err
		}
		f.Log.Warn("the feed is interrupted, and starts again", "cause", err)
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		_ = sleep(ctx, pause) // the next turn ends at once if ctx has
	}
}

// isFinal reports whether an error needs the operator.
func isFinal(err error) bool {
	if _, wrong := errors.AsType[*source.SetupError](err); wrong {
		return true
	}
	refusal, answered := errors.AsType[redis.Error](err)
	return answered && !isPassing(refusal) && !hasCode(refusal, "FENCED", "OOM")
}

// takeTurn waits for the lease, and works for as long as it can.
func (f *Feed) takeTurn(ctx context.Context) error {
	lease, err := f.awaitLease(ctx)
	if err != nil {
		return err
	}
	defer lease.release(ctx)
	catalog, err := f.inspect(ctx)
	if err != nil {
		return err
	}
	return f.work(ctx, lease, catalog)
}

func (f *Feed) awaitLease(ctx context.Context) (*lease, error) {
	for first := true; ; first = false {
		lease, err := f.takeLease(ctx)
		if lease != nil || err != nil {
			return lease, err
		}
		if first {
			f.Log.Info("another process has the feed, so this one stands by", "feed", f.File.Name)
		}
		if err := sleep(ctx, standbyEvery); err != nil {
			return nil, err
		}
	}
}
