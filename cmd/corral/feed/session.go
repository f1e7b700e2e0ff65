package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	probeEvery   = 250 * time.Millisecond
	beatEvery    = 500 * time.Millisecond // at the least; each probe that is passed brings one too
	inspectEvery = 2 * time.Second
	inspectRest  = 20 * time.Millisecond // is added to that for each table
	// queryTime is how long the database may take over a probe, before it counts as gone.
	queryTime = 15 * time.Second
)

var errReshaped = errors.New("a mapped table was altered")

// A session is the work under one lease, on one stream. Any failure ends it, and the next one
// goes on from the position that Corral has.
type session struct {
	*Feed
	lease    *lease
	catalog  *source.Catalog
	progress *progress
	builder  *builder
	stream   atomic.Pointer[source.Stream]
}

func (f *Feed) work(ctx context.Context, lease *lease, catalog *source.Catalog) error {
	s := &session{Feed: f, lease: lease, catalog: catalog, progress: newProgress(), builder: newBuilder(f, catalog)}
	a := newApplier(f, lease, catalog, s.progress)
	group, ctx := errgroup.WithContext(ctx)
	for _, task := range []func(context.Context) error{s.beat, s.probe, s.inspect, s.builder.run, a.run, a.runRepeats} {
		group.Go(func() error { return task(ctx) })
	}
	group.Go(func() error {
		return s.read(ctx, func(e source.Event) error { return a.queue(ctx, e) })
	})
	return group.Wait()
}

// read starts with an event for each table whose keys may be wrong, and goes on with the log.
func (s *session) read(ctx context.Context, emit func(source.Event) error) error {
	stream, from, inDoubt, err := s.open(ctx)
	if err != nil {
		return err
	}
	s.stream.Store(&stream)
	// These fail only once ctx has ended. Read then fails too, and closes the stream.
	for _, table := range inDoubt {
		_ = emit(source.Event{Kind: source.Replaced, Table: table})
	}
	_ = emit(source.ReachedAt(from))
	err = stream.Read(ctx, emit)
	if lost, ok := errors.AsType[*source.LostError](err); ok {
		s.lost = lost
	}
	return err
}

// open goes on from Corral's position if it can, and otherwise from the end of the log.
func (s *session) open(ctx context.Context) (stream source.Stream, from source.Position, inDoubt []*mapping.Table, err error) {
	saved, known := parseBookmark(s.lease.position)
	switch {
	case s.lease.position == voidBookmark:
		err = source.Lost("the database's set-up has kept changes out of the log")
	case !known:
		err = source.Lost("this is its first start, or Corral was flushed or restored")
	case saved.log != s.catalog.Log:
		err = source.Lost("the database is another server, or was restored")
	case s.lost != nil:
		err = s.lost
	default:
		stream, err = s.db.Resume(ctx, saved.at)
	}
	lost, isLost := errors.AsType[*source.LostError](err)
	if !isLost {
		return stream, saved.at, saved.lacks(s.File.Tables, s.catalog), err
	}
	s.Log.Warn("there is no position to go on from, so the feed clears what is mapped and rebuilds the filters", "cause", lost.Cause)
	stream, from, err = s.db.Start(ctx)
	if err == nil {
		s.lost = nil
	}
	return stream, from, s.File.Tables, err
}

// beat renews the lease, and tells Corral of the progress. The database hears of a position
// only after that, so it keeps all the log that Corral's position needs.
func (s *session) beat(ctx context.Context) error {
	mark, announced := newBookmark(s.catalog), false
	for {
		r, position := s.progress.latest(), ""
		if r.position != nil {
			mark.at = *r.position
			position = mark.String()
		}
		incomplete, err := s.lease.renew(ctx, position, r.currentAt)
		if err != nil {
			return err
		}
		if r.position != nil {
			(*s.stream.Load()).Confirm(*r.position)
		}
		if r.started {
			s.builder.offer(incomplete)
		}
		if !announced && len(incomplete) == 0 && time.Since(r.currentAt) < time.Second {
			s.Log.Info("the feed is current", "feed", s.File.Name)
			announced = true
		}
		select {
		case <-s.progress.news:
		case <-time.After(beatEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// probe keeps asking where the log ends.
func (s *session) probe(ctx context.Context) error {
	return every(ctx, probeEvery, func() error {
		stream := s.stream.Load()
		if stream == nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, queryTime)
		defer cancel()
		at := time.Now()
		end, err := (*stream).End(ctx)
		if err != nil {
			return fmt.Errorf("asking the database where its log ends: %w", err)
		}
		s.progress.addProbe(at, end)
		return nil
	})
}

// inspect ends the session if the set-up is no longer right, or a table has changed its shape.
func (s *session) inspect(ctx context.Context) error {
	tables := newBookmark(s.catalog).tables
	return every(ctx, inspectEvery+time.Duration(len(tables))*inspectRest, func() error {
		catalog, err := s.Feed.inspect(ctx)
		if err == nil && !slices.Equal(newBookmark(catalog).tables, tables) {
			return errReshaped
		}
		return err
	})
}

func every(ctx context.Context, pause time.Duration, do func() error) error {
	for {
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		if err := do(); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
