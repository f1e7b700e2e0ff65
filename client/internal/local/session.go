package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	// lease is how long entries are served after a heartbeat was sent, and so
	// the longest that a lost push can go unnoticed.
	lease     = time.Second
	heartbeat = lease / 4
	redial    = 250 * time.Millisecond
	// maxHurried is how many questions may be unanswered when an extra heartbeat is sent.
	maxHurried = 64
)

// Run keeps a tracking connection open until ctx ends.
func (c *Cache) Run(ctx context.Context, opts redis.Options) {
	for warned := false; ; {
		connected, err := c.track(ctx, opts)
		if ctx.Err() == nil && (connected || !warned) {
			c.log.Warn("corral: the local cache is off until it can reconnect", "error", err)
			warned = true
		}
		select {
		case <-time.After(redial):
		case <-ctx.Done():
			return
		}
	}
}

// track serves one connection until it breaks.
//
// go-redis reads pushes only when it has a command to run. So it just does the
// handshake here, for its passwords and database, and then holds the connection
// aside while a session reads and writes it.
func (c *Cache) track(ctx context.Context, opts redis.Options) (connected bool, err error) {
	dialing, cancel := context.WithTimeout(ctx, opts.DialTimeout)
	defer cancel()
	conn, err := opts.Dialer(dialing, opts.Network, opts.Addr)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	opts.Dialer = func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	rdb := redis.NewClient(&opts)
	defer rdb.Close()
	if err := rdb.Conn().Do(ctx, "CLIENT", "TRACKING", "ON").Err(); err != nil {
		return false, err
	}
	s := &session{Cache: c, conn: conn, timeout: opts.ReadTimeout + heartbeat, sent: make(chan question, 2*maxPeeks)}
	return true, s.run(ctx)
}

// A session is the life of one tracking connection.
type session struct {
	*Cache
	conn    net.Conn
	timeout time.Duration
	sent    chan question // in the order of their replies
}

// A question is a PEEK or a heartbeat. Its reply is dated by when it was sent,
// which errs on the safe side however long the reply takes.
type question struct {
	key       string
	heartbeat bool
	sent      time.Duration
	catchUps  uint64 // the Cache's count when it was sent
}

func (s *session) run(ctx context.Context) error {
	wanted := make(chan string, maxPeeks)
	s.reset(wanted)
	defer s.reset(nil)
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { s.conn.Close() }) // when one half fails, this ends the other
	group.Go(func() error { return s.write(ctx, wanted) })
	group.Go(s.read)
	return group.Wait()
}

func (s *session) write(ctx context.Context, wanted <-chan string) error {
	if err := s.conn.SetWriteDeadline(time.Time{}); err != nil { // go-redis left one
		return err
	}
	w := bufio.NewWriter(s.conn)
	tick := time.NewTicker(heartbeat)
	defer tick.Stop()
	for q := (question{heartbeat: true}); ; {
		q.sent, q.catchUps = s.now(), s.catchUps.Load()
		select {
		case s.sent <- q:
		default:
			return errors.New("the server does not keep up with its heartbeats")
		}
		if q.heartbeat {
			// A read, because a node that is cut off from its leader, and so from
			// every change, still answers PING.
			fmt.Fprint(w, "*1\r\n$6\r\nDBSIZE\r\n")
		} else {
			fmt.Fprintf(w, "*2\r\n$4\r\nPEEK\r\n$%d\r\n%s\r\n", len(q.key), q.key)
		}
		if len(wanted) == 0 {
			if err := w.Flush(); err != nil {
				return err
			}
		}
		hurry := s.hurry
		if len(s.sent) >= maxHurried {
			hurry = nil
		}
		select {
		case <-hurry:
			q = question{heartbeat: true}
		case key := <-wanted:
			q = question{key: key}
		case <-tick.C:
			q = question{heartbeat: true}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) read() error {
	r := bufio.NewReader(s.conn)
	for {
		if err := s.conn.SetReadDeadline(time.Now().Add(s.timeout)); err != nil {
			return err
		}
		f, err := readFrame(r)
		if err != nil {
			return err
		}
		if f.kind == '>' {
			s.pushed(f.items)
		} else if err := s.answered(f); err != nil {
			return err
		}
	}
}

func (s *session) pushed(push []frame) {
	if len(push) != 2 || push[0].text != "invalidate" {
		return
	}
	if push[1].kind == '_' { // a flush
		s.dropAll()
	}
	for _, key := range push[1].items {
		s.Drop(key.text)
	}
}

func (s *session) answered(reply frame) error {
	if len(s.sent) == 0 {
		return errors.New("the server sent a reply that nobody asked for")
	}
	q := <-s.sent
	switch {
	case !q.heartbeat:
		s.keep(q.key, peeked(reply.items, q.sent))
	case reply.kind == '-':
		return errors.New(reply.text)
	default:
		s.renew(q)
	}
	return nil
}

// peeked makes an entry of PEEK's reply. It has expired already unless the
// reply is a fresh value.
//
// Nothing is pushed when a value turns stale, so the entry lives for half of
// the freshness that is left. Halving also means that a hot key's readers come
// back to the server during its last stretch, in time for the early refresh.
func peeked(reply []frame, sent time.Duration) entry {
	if len(reply) != 3 || reply[0].text != "HIT" {
		return entry{}
	}
	life := maxAge
	if left, err := strconv.ParseInt(reply[2].text, 10, 64); err == nil { // null if it never expires
		life = time.Duration(min(left, 2*maxAge.Milliseconds())) * time.Millisecond / 2
	}
	return entry{value: reply[1].text, until: sent + life}
}
