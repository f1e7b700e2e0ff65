package feed

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	// queuedEvents may wait for the applier. Past that the stream is not read, and so a
	// transaction of any size passes in the same memory.
	queuedEvents = 8192
	// repeatBytes bounds the batches that wait to be repeated, of which each counts for at least repeatLeast.
	repeatBytes = 64 << 20
	repeatLeast = 512
)

// An applier turns a stream's events into commands, and reports each position once Corral has
// acknowledged all that came before it.
type applier struct {
	*Feed
	lease    *lease
	catalog  *source.Catalog
	progress *progress

	events  chan source.Event
	repeats chan *repeat
	room    *semaphore.Weighted // for repeats
}

// A repeat is a batch's invalidations, to be sent a second time.
type repeat struct {
	due      time.Time
	commands []command
	reached  *source.Event
	bytes    int64
}

func newApplier(f *Feed, lease *lease, catalog *source.Catalog, progress *progress) *applier {
	return &applier{
		Feed: f, lease: lease, catalog: catalog, progress: progress,
		events:  make(chan source.Event, queuedEvents),
		repeats: make(chan *repeat, repeatBytes/repeatLeast),
		room:    semaphore.NewWeighted(repeatBytes),
	}
}

// queue waits until there is room for an event.
func (a *applier) queue(ctx context.Context, e source.Event) error {
	select {
	case a.events <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run applies batches. Each has what came while the one before it was under way, so a lone
// change waits for nothing, and a flood takes few round trips.
func (a *applier) run(ctx context.Context) error {
	for {
		b := newBatch()
		select {
		case e := <-a.events:
			b.add(e)
		case <-ctx.Done():
			return ctx.Err()
		}
		for len(a.events) > 0 && !b.full() {
			b.add(<-a.events)
		}
		if err := a.apply(ctx, b); err != nil {
			return err
		}
	}
}

func (a *applier) apply(ctx context.Context, b *batch) error {
	if err := source.AwaitVisible(ctx, a.db, b.commits); err != nil {
		return err
	}
	if err := a.lease.reset(ctx, mapping.FilterNames(b.replaced)); err != nil {
		return err
	}
	// An id goes into its filter first. A reader who finds the marker gone must then find the row.
	invalidations := b.invalidations(a.catalog)
	if err := a.send(ctx, append(b.additions(), invalidations...)); err != nil {
		return err
	}
	for _, table := range b.cleared {
		a.Log.Info("cleared what is cached of a table", "table", table.String())
	}
	a.progress.applied(b.reached)
	if a.File.Again == 0 {
		a.progress.finished(b.reached)
		return nil
	}
	r := &repeat{time.Now().Add(a.File.Again), invalidations, b.reached, int64(min(b.bytes+repeatLeast, repeatBytes))}
	if err := a.room.Acquire(ctx, r.bytes); err != nil {
		return err
	}
	a.repeats <- r
	return nil
}

// runRepeats sends each batch's invalidations again when they are due.
func (a *applier) runRepeats(ctx context.Context) error {
	var due repeat // those that can be sent together
	for {
		var next *repeat
		select {
		case next = <-a.repeats:
		case <-ctx.Done():
			return ctx.Err()
		}
		if time.Until(next.due) > 0 {
			if err := a.sendRepeats(ctx, &due); err != nil {
				return err
			}
			if err := sleep(ctx, time.Until(next.due)); err != nil {
				return err
			}
		}
		due.merge(next)
		if len(a.repeats) == 0 || due.bytes >= batchBytes {
			if err := a.sendRepeats(ctx, &due); err != nil {
				return err
			}
		}
	}
}

func (r *repeat) merge(next *repeat) {
	r.commands = append(r.commands, next.commands...)
	r.bytes += next.bytes
	if next.reached != nil {
		r.reached = next.reached
	}
}

// sendRepeats leaves r empty.
func (a *applier) sendRepeats(ctx context.Context, r *repeat) error {
	if err := a.send(ctx, r.commands); err != nil {
		return err
	}
	a.progress.finished(r.reached)
	a.room.Release(r.bytes)
	*r = repeat{}
	return nil
}

func (a *applier) send(ctx context.Context, commands []command) error {
	if len(commands) == 0 {
		return nil
	}
	timeout := replyTime
	if slices.ContainsFunc(commands, func(words command) bool { return words[0] == "FEED.CLEAR" }) {
		timeout = clearTime
	}
	for _, reply := range a.corral.send(ctx, timeout, commands) {
		if err := a.settle(ctx, reply); err != nil {
			return err
		}
	}
	return nil
}

// settle deals with the errors that must not stop the feed, and returns any other.
func (a *applier) settle(ctx context.Context, reply *redis.Cmd) error {
	words := reply.Args()
	switch {
	case words[0] == "BF.MADD" && hasCode(reply.Err(), "OOM", "WRONGTYPE"):
		return nil // there is no filter then, so no row is hidden
	case words[0] == "INVALIDATE" && hasCode(reply.Err(), "WRONGTYPE"):
		return a.invalidateSingly(ctx, words[1:])
	}
	return failure(reply)
}

// invalidateSingly is for keys of which some hold a collection. Only a string can be stale.
func (a *applier) invalidateSingly(ctx context.Context, keys []any) error {
	var commands []command
	for _, key := range keys {
		commands = append(commands, command{"INVALIDATE", key})
	}
	deletion := command{"DEL"}
	for i, reply := range a.corral.send(ctx, replyTime, commands) {
		if hasCode(reply.Err(), "WRONGTYPE") {
			deletion = append(deletion, keys[i])
		} else if err := failure(reply); err != nil {
			return err
		}
	}
	if len(deletion) == 1 {
		return nil
	}
	return failure(a.corral.do(ctx, deletion...))
}
