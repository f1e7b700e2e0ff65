package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
)

// A lease is the right to work as a feed, which Corral gives to one process at a time.
//
// A process that has lost it may go on for a moment. Its invalidations do no harm, and its
// token no longer moves the position or vouches for a filter.
type lease struct {
	corral      *corral
	name, token string
	// position is the one that Corral had when the lease was taken.
	position string

	// Corral's clock showed at least logTime at the moment answered.
	logTime  int64
	answered time.Time
}

// takeLease returns nil while another process has the lease.
func (f *Feed) takeLease(ctx context.Context) (*lease, error) {
	reply := f.corral.do(ctx, withWords(command{"FEED.TAKE", f.File.Name, f.holder}, mapping.FilterNames(f.File.Tables))...)
	if errors.Is(reply.Err(), redis.Nil) {
		return nil, nil
	}
	if err := failure(reply); err != nil {
		return nil, err
	}
	words, err := reply.StringSlice()
	if err != nil || len(words) != 2 {
		return nil, fmt.Errorf("FEED.TAKE gave the reply %v", reply.Val())
	}
	return &lease{corral: f.corral, name: f.File.Name, token: words[0], position: words[1]}, nil
}

// renew stores a position, unless that is empty, and the time as of which the feed is current,
// unless that is zero. It returns the filters that need a rebuild.
func (l *lease) renew(ctx context.Context, position string, currentAt time.Time) (filters []string, err error) {
	words := command{"FEED.BEAT", l.name, l.token}
	if position != "" {
		words = append(words, "POSITION", position)
	}
	if !currentAt.IsZero() && !l.answered.IsZero() {
		// The time is in Corral's terms, so a beat that is held up on its way claims no more for that.
		words = append(words, "CURRENT", l.logTime+currentAt.Sub(l.answered).Milliseconds())
	}
	reply := l.corral.do(ctx, words...)
	if err := failure(reply); err != nil {
		return nil, err
	}
	fields, _ := reply.Slice()
	if len(fields) != 2 {
		return nil, fmt.Errorf("FEED.BEAT gave the reply %v", reply.Val())
	}
	l.logTime, _ = fields[0].(int64)
	l.answered = time.Now()
	return redis.NewCmdResult(fields[1], nil).StringSlice()
}

// reset has filters let everything through until they are rebuilt.
func (l *lease) reset(ctx context.Context, filters []string) error {
	if len(filters) == 0 {
		return nil
	}
	return failure(l.corral.do(ctx, withWords(command{"FEED.RESET", l.name, l.token}, filters)...))
}

// release lets another process take over at once. If it fails, the lease runs out by itself.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	l.corral.do(ctx, "FEED.RELEASE", l.name, l.token)
}
