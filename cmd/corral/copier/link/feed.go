package link

import (
	"errors"
	"os"
	"strconv"
	"sync"
	"time"
)

// Past maxChanged bytes of names, a Feed only remembers that it has lost count.
const (
	maxChanged   = 64 << 20
	nameOverhead = 48
)

// Changes are what has happened on a server.
type Changes struct {
	// Keys have changed in some database. A server does not say in which.
	Keys map[string]struct{}
	// Flushed and Overflowed both mean that any key may have changed.
	Flushed, Overflowed bool
}

// A Feed collects the changes that others make on a server, by broadcast tracking.
type Feed struct {
	commands *Conn
	// The pushes' connection is read by listen, and written by Take.
	reader, writer *Conn
	pongs          chan struct{} // closed when listen ends

	mu      sync.Mutex
	changes Changes
	size    int
}

// Track starts a Feed of all changes but those that are made through c. Errors stick to c.
func (c *Conn) Track(a Address) *Feed {
	pushes := Dial(a)
	pushes.Send("CLIENT", "ID")
	id := pushes.Int()
	pushes.Post("SUBSCRIBE", "__redis__:invalidate")
	pushes.Settle()
	c.Fail(pushes.Err())
	c.Post("CLIENT", "TRACKING", "ON", "REDIRECT", strconv.FormatInt(id, 10), "BCAST", "NOLOOP")
	c.Settle()
	f := &Feed{commands: c, reader: pushes, writer: &Conn{socket: pushes.socket, err: pushes.err}, pongs: make(chan struct{}, 1)}
	go f.listen()
	return f
}

func (f *Feed) listen() {
	defer close(f.pongs)
	for c := f.reader; c.Err() == nil; c.Release() {
		c.waitForReply()
		c.Array()
		kind := c.Text()
		c.Skip() // a channel, or an empty string
		switch {
		case c.Err() != nil:
		case kind == "pong":
			f.pongs <- struct{}{}
		case c.peek() == '*':
			n := c.Array()
			f.add(c.Items(n, maxChanged), n < 0)
		default:
			c.Skip()
			f.add(Items{}, true)
		}
	}
}

// waitForReply waits for as long as it takes, since a server may have nothing to push.
func (c *Conn) waitForReply() {
	for c.peek() == 0 && isSilence(c.err) {
		c.err = nil
	}
}

func (f *Feed) add(keys Items, flushed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	changes := &f.changes
	if changes.Keys == nil {
		changes.Keys = map[string]struct{}{}
	}
	changes.Flushed = changes.Flushed || flushed
	changes.Overflowed = changes.Overflowed || keys.Dropped
	for key := range keys.All() {
		if _, known := changes.Keys[string(key)]; known {
			continue
		}
		if f.size > maxChanged {
			changes.Overflowed = true
			return
		}
		changes.Keys[string(key)] = struct{}{}
		f.size += len(key) + nameOverhead
	}
}

// HasChanges reports whether Take would return something.
func (f *Feed) HasChanges() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changes.Keys != nil
}

// Take returns the changes since it was last called, up to at least the moment of this call.
func (f *Feed) Take() Changes {
	// A read brings a node of a cluster up to date.
	f.commands.Post("DBSIZE")
	f.commands.Settle()
	// Redis pushes at the end of a turn of its loop, so the first PING may be answered ahead.
	f.ping()
	f.ping()
	f.mu.Lock()
	defer f.mu.Unlock()
	changes := f.changes
	f.changes, f.size = Changes{}, 0
	return changes
}

func (f *Feed) ping() {
	if f.commands.Err() != nil {
		return
	}
	f.writer.Send("PING")
	f.writer.Flush()
	select {
	case _, listening := <-f.pongs:
		if !listening {
			f.commands.Fail(f.reader.Err())
		}
	case <-time.After(silenceTime):
		f.commands.Fail(os.ErrDeadlineExceeded)
	}
}

// Close ends the Feed.
func (f *Feed) Close() { f.writer.Close() }

func isSilence(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }
