package feed

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
)

const stillRunning = "the feed is running"

// Drop removes what the feed has made, in Corral and in the database, and reports each to out.
func (f *Feed) Drop(ctx context.Context, out io.Writer) error {
	removed, err := f.dropFromCorral(ctx)
	if hasCode(err, stillRunning) {
		return err
	}
	return f.finishDrop(ctx, out, removed, err)
}

// DropWithoutCorral is Drop for a Corral that cannot be used, for this cause. A slot that
// nobody reads is removed all the same, since it fills the database's disk.
func (f *Feed) DropWithoutCorral(ctx context.Context, out io.Writer, cause error) error {
	return f.finishDrop(ctx, out, nil, cause)
}

func (f *Feed) dropFromCorral(ctx context.Context) (removed []string, err error) {
	wait, cancel := context.WithTimeout(ctx, leaseOutlasted)
	defer cancel()
	reply := f.corral.do(ctx, "FEED.DEL", f.File.Name)
	for hasCode(reply.Err(), stillRunning) && sleep(wait, standbyEvery) == nil {
		reply = f.corral.do(ctx, "FEED.DEL", f.File.Name)
	}
	if known, _ := reply.Bool(); !known {
		return nil, failure(reply)
	}
	removed = append(removed, fmt.Sprintf("the feed %q from Corral", f.File.Name))
	for _, filter := range mapping.FilterNames(f.File.Tables) {
		if f.corral.do(ctx, "BF.INFO", filter).Err() == nil && f.corral.do(ctx, "DEL", filter).Err() == nil {
			removed = append(removed, fmt.Sprintf("the filter %q", filter))
		}
	}
	return removed, nil
}

// finishDrop does the database's part, whatever came of Corral's.
func (f *Feed) finishDrop(ctx context.Context, out io.Writer, removed []string, corralErr error) error {
	dropped, err := f.db.Drop(ctx)
	removed = append(removed, dropped...)
	for _, what := range removed {
		fmt.Fprintf(out, "Removed %s.\n", what)
	}
	if corralErr != nil {
		return errors.Join(fmt.Errorf("nothing was removed from Corral: %w", corralErr), err)
	}
	if len(removed) == 0 && err == nil {
		fmt.Fprintln(out, "There was nothing to remove.")
	}
	return err
}
