package bloomload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// A batch is one command. It is applied under the server's write lock, so
	// it is kept short.
	batchIDs   = 1000
	batchBytes = 256 << 10
	// pipelineDepth is how many batches share a round trip.
	pipelineDepth = 8
	// outage is how long adds are resent while the cluster has no leader.
	outage = 15 * time.Second
)

// A build is a BF.REBUILD in progress.
type build struct {
	client     *redis.Client
	filter, id string
}

func begin(ctx context.Context, client *redis.Client, filter string, rate float64, capacity int64) (build, error) {
	id, err := client.Do(ctx, "BF.REBUILD", "BEGIN", filter, rate, capacity).Text()
	return build{client, filter, id}, err
}

func (b build) command(verb string) []any { return []any{"BF.REBUILD", verb, b.filter, b.id} }

// A batcher packs ids into ADD commands.
type batcher struct {
	build   build
	out     chan<- []any
	command []any
	bytes   int
}

func (b *batcher) add(ctx context.Context, id string) error {
	if b.command == nil {
		b.command = append(make([]any, 0, batchIDs), b.build.command("ADD")...)
	}
	b.command = append(b.command, id)
	b.bytes += len(id)
	if len(b.command) == batchIDs || b.bytes >= batchBytes {
		return b.flush(ctx)
	}
	return nil
}

func (b *batcher) flush(ctx context.Context) error {
	if b.command == nil {
		return nil
	}
	select {
	case b.out <- b.command:
		b.command, b.bytes = nil, 0
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// send runs the commands until their channel is closed. Those that are ready
// together go in one pipeline.
func (b build) send(ctx context.Context, commands <-chan []any) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first, ok := <-commands:
			if !ok {
				return nil
			}
			ready := [][]any{first}
			for range min(len(commands), pipelineDepth-1) {
				ready = append(ready, <-commands)
			}
			if err := b.pipeline(ctx, ready); err != nil {
				return err
			}
		}
	}
}

// pipeline resends through an election or a restart, which a build survives:
// adding an id twice changes nothing.
func (b build) pipeline(ctx context.Context, commands [][]any) error {
	for deadline := time.Now().Add(outage); ; time.Sleep(100 * time.Millisecond) {
		_, err := b.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, command := range commands {
				pipe.Do(ctx, command...)
			}
			return nil
		})
		passing := isUncertain(err) || redis.HasErrorPrefix(err, "CLUSTERDOWN") || redis.HasErrorPrefix(err, "LOADING")
		if !passing || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// isUncertain reports whether a command that failed may have been applied.
func isUncertain(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return err != nil && (!answered || redis.HasErrorPrefix(err, "UNCERTAIN"))
}

func (b build) commit(ctx context.Context) error {
	err := b.client.Do(context.WithoutCancel(ctx), b.command("COMMIT")...).Err()
	if isUncertain(err) {
		return fmt.Errorf("%q may or may not have been replaced, and it is safe to load it again: %w", b.filter, err)
	}
	if err != nil {
		return b.abort(ctx, err)
	}
	return nil
}

// abort frees the build, and returns cause with the outcome added.
func (b build) abort(ctx context.Context, cause error) error {
	// If this fails, the server drops the build once it has been idle.
	b.client.Do(context.WithoutCancel(ctx), b.command("ABORT")...)
	return fmt.Errorf("%w (%q was not changed)", cause, b.filter)
}
