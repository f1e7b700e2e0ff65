package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// replyTime is how long a node may take, before the next is tried.
	replyTime = 3 * time.Second
	// clearTime is the same for FEED.CLEAR, which searches the whole database.
	clearTime = 10 * time.Minute
	// outageTime is how long commands are resent while no node takes them.
	outageTime = 10 * time.Second
)

// A command is the words of one. All that a feed sends are safe to repeat.
type command = []any

func withWords[T any](start command, words []T) command {
	start = slices.Grow(start, len(words))
	for _, word := range words {
		start = append(start, word)
	}
	return start
}

// A corral is the nodes of one cluster. One is used until it fails.
type corral struct {
	nodes   []*redis.Client
	current atomic.Int64
}

// do sends one command, and returns its reply.
func (c *corral) do(ctx context.Context, words ...any) *redis.Cmd {
	return c.send(ctx, replyTime, []command{words})[0]
}

// send runs commands in order. It sends them all again if the outcome of any is in doubt.
func (c *corral) send(ctx context.Context, timeout time.Duration, commands []command) []*redis.Cmd {
	replies := make([]*redis.Cmd, len(commands))
	for deadline := time.Now().Add(outageTime); ; time.Sleep(50 * time.Millisecond) {
		node := c.current.Load()
		pipe := c.nodes[node].WithTimeout(timeout).Pipeline()
		for i, words := range commands {
			replies[i] = pipe.Do(ctx, words...)
		}
		_, err := pipe.Exec(ctx)
		for _, reply := range replies {
			if reply.Err() == nil && reply.Val() == nil { // it was not answered
				reply.SetErr(err)
			}
		}
		failed := slices.ContainsFunc(replies, func(reply *redis.Cmd) bool { return isPassing(reply.Err()) })
		if !failed || ctx.Err() != nil || time.Now().After(deadline) {
			return replies
		}
		c.current.CompareAndSwap(node, (node+1)%int64(len(c.nodes)))
	}
}

// isPassing reports whether an error comes from an outage, and not from the command.
func isPassing(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return err != nil && (!answered || hasCode(err, "CLUSTERDOWN", "UNCERTAIN", "LOADING", "OVERLOADED", "max number of clients"))
}

func hasCode(err error, codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return redis.HasErrorPrefix(err, code) })
}

// failure returns a reply's error, with the name of its command.
func failure(reply *redis.Cmd) error {
	if reply.Err() == nil {
		return nil
	}
	return fmt.Errorf("sending %s to Corral: %w", reply.Args()[0], reply.Err())
}
