package source

import (
	"context"
	"errors"
	"time"
)

const askEvery = 200 * time.Millisecond

// ErrGaveWay ends a scan whose lock another session was waiting for.
var ErrGaveWay = errors.New("the scan gave way to a session that needs to lock the table")

// GiveWay runs a scan, and ends its context as soon as it blocks another session, or that cannot
// be told. An ALTER TABLE would wait for the whole scan, and every query of the table behind it.
func GiveWay(ctx context.Context, blocks func(context.Context) (bool, error), scan func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ctx.Err() == nil {
			time.Sleep(askEvery)
			if blocking, err := blocks(ctx); blocking {
				cancel(ErrGaveWay)
			} else if err != nil {
				cancel(err)
			}
		}
	}()
	err := scan(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
