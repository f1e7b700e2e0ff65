// Package copier is corral copy. It moves every key from one server of Redis's kind to
// another with ordinary commands, follows what changes, and verifies the result.
//
// A pass goes over all keys (passes.go), and a round over those that the source has pushed
// (follow.go). Both run on one goroutine, and write only what they have just read. So an old
// value can never overtake a newer one.
package copier

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/corral-cache/corral/cmd/corral/copier/link"
	"github.com/corral-cache/corral/commands"
)

const (
	// Deadlines are copied as times, so they are off by as much as the clocks differ.
	maxClockSkew = 5 * time.Second

	startTime      = 5 * time.Second // for a source to open its port
	reconnectTime  = time.Minute
	reconnectPause = 250 * time.Millisecond
	maxLosses      = 10 // of connections, with no whole pass in between
)

var errInterrupted = errors.New("stopped before the copy was complete; run again with --replace")

// A Job is one run of corral copy.
type Job struct {
	Source, Target link.Address
	// Follow keeps copying changes until the context ends.
	Follow bool
	// Replace allows a target that holds keys, and deletes those that the source lacks but could hold.
	Replace bool
	// Exclude matches the keys that are left alone on both servers.
	Exclude []*commands.Glob
}

type copier struct {
	Job
	stop           context.Context
	source, target *server

	inUse     map[int]struct{} // databases
	batchSize int
	refused   tally // keys of the source
	spared    tally // keys of the target

	targetIsEmpty     bool
	needsPass, inPass bool // with either, the servers may differ in keys that no push names
	following         bool // the first pass is over, and a stop means to verify
	losses            int

	caughtUp   time.Time // the end of the last round
	followed   int64
	swaps      string
	postponed  map[place]struct{} // large keys that have yet to be copied
	largeAfter time.Time
	watch      watch

	out   io.Writer
	spoke time.Time
	said  map[string]bool
}

// Run returns nil only if it has found the servers equal.
func (j Job) Run(stop context.Context, out io.Writer) error {
	c := &copier{
		Job: j, stop: stop, out: out, spoke: time.Now(), said: map[string]bool{},
		source: &server{role: "source", address: j.Source}, target: &server{role: "target", address: j.Target},
		inUse: map[int]struct{}{}, batchSize: 16, refused: tally{}, spared: tally{}, needsPass: true,
		postponed: map[place]struct{}{}, watch: watch{suspects: map[string]struct{}{}, created: map[string]struct{}{}},
	}
	for _, s := range []*server{c.source, c.target} {
		defer s.close()
		s.connect(j.Follow)
	}
	if err := c.awaitSource(); err != nil {
		return err
	}
	if err := c.checkServers(); err != nil {
		return err
	}
	for {
		err := c.copyAll()
		if !isPassing(err) {
			return err
		}
		if err := c.reconnect(err); err != nil {
			return err
		}
	}
}

func (c *copier) failure() error { return cmp.Or(c.source.failure(), c.target.failure()) }

// awaitSource waits for a source that has just been started, or is still reading its RDB
// file. Any other error is returned at once, since at the start it is most likely in a URL.
func (c *copier) awaitSource() error {
	for began := time.Now(); c.stop.Err() == nil && c.target.Err() == nil; {
		var refusal link.Refusal
		switch err := c.source.Err(); {
		case errors.Is(err, syscall.ECONNREFUSED) && time.Since(began) < startTime:
			c.sayOnce("Waiting for the source to listen.")
		case errors.As(err, &refusal) && refusal.Code() == "LOADING":
			c.sayOnce("Waiting for the source to load its data.")
		default:
			return c.failure()
		}
		time.Sleep(reconnectPause)
		c.source.connect(c.Follow)
	}
	return c.failure()
}

func (c *copier) checkServers() error {
	if skew := (c.source.clockAhead - c.target.clockAhead).Abs(); skew > maxClockSkew {
		return fmt.Errorf("the servers' clocks differ by %s, so keys would expire at the wrong time; set the clocks first", skew.Round(time.Second))
	}
	held := c.target.keyCount()
	if held > 0 && !c.Replace {
		return fmt.Errorf("the target, %s, holds %s. Give --replace to make it equal to the source, which deletes the keys that the source lacks", c.Target, keysText(held))
	}
	c.targetIsEmpty = held == 0
	if c.shareKeys() {
		return errors.New("the source and the target are one server, or members of one cluster")
	}
	if c.source.isCorral && !c.source.hasTraits {
		c.say("The source is not on rules 2, so it cannot tell which values are copies, or when they turn stale. They arrive as plain strings.")
	}
	if c.Follow {
		c.hasSwapped()
	}
	c.say("Copying about %s from %s to %s.", keysText(c.source.keyCount()), c.Source, c.Target)
	return c.failure()
}

// shareKeys reports whether the source sees what is written to the target.
func (c *copier) shareKeys() bool {
	mark := rand.Text()
	c.target.Post("SET", stagingKey, mark)
	c.target.Settle()
	seen := c.source.read(0, []string{stagingKey})[0]
	c.target.Post("UNLINK", stagingKey)
	c.target.Settle()
	return string(seen.content.First()) == mark
}

// copyAll does what is left to do. It starts again after a connection was lost.
func (c *copier) copyAll() error {
	if c.Follow {
		// Before a pass can overwrite anything, look for writes that others have made.
		if err := c.catchUp(); err != nil {
			return err
		}
	}
	if c.needsPass {
		if err := c.level(); err != nil {
			return err
		}
		c.losses = 0
	}
	if !c.following && len(c.refused) > 0 {
		return c.refusals()
	}
	if c.Follow {
		if err := c.follow(); err != nil {
			return err
		}
	}
	if err := c.verify(); err != nil {
		return err
	}
	return c.copyGuards()
}

// reconnect replaces the connections that have failed. The other stays, so that a target
// is still watched while the source is away.
func (c *copier) reconnect(cause error) error {
	c.losses++
	if c.losses > maxLosses {
		return cause
	}
	c.say("Lost %v. Connecting again, to compare all keys.", cause)
	c.needsPass = true
	run := c.source.runID
	for giveUp := time.Now().Add(reconnectTime); ; {
		time.Sleep(reconnectPause)
		for _, s := range []*server{c.source, c.target} {
			if s.Err() != nil {
				s.connect(c.Follow)
			}
		}
		if err := c.failure(); err == nil {
			break
		} else if !isPassing(err) || time.Now().After(giveUp) || c.stop.Err() != nil && !c.following {
			return err
		}
	}
	c.target.countKeys()
	if left := c.source.keyCount(); c.source.runID != run && left < c.target.keyCount()/2 {
		return fmt.Errorf("the source has restarted with only %s, so the target is left as it is, unverified. To make it equal anyway, run again with --replace", keysText(left))
	}
	return nil
}
