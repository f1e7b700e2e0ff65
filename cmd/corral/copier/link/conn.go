// Package link is corral copy's connection to a server of Redis's kind, in RESP2.
//
// A client library would decode each element of a reply, and encode it again for the other
// server. A Conn keeps them as they came, and can skip a reply that is too large to hold.
package link

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/tidwall/redcon"
)

const (
	dialTime = 10 * time.Second
	// silenceTime is how long a server may send or take nothing while it is waited for.
	silenceTime = time.Minute
)

// A Refusal is an error reply.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Code returns the first word, such as WRONGTYPE.
func (r Refusal) Code() string {
	code, _, _ := strings.Cut(string(r), " ")
	return code
}

// A Conn pipelines commands. The first error sticks: after it nothing is sent, and every
// reply reads as zero. So a caller must check Err before it acts on what it has read.
type Conn struct {
	socket net.Conn
	in     *bufio.Reader
	out    []byte
	posted int    // replies that only need checking, before any that the caller reads
	held   []byte // the Items that have been read since Release
	err    error
}

// Dial connects and logs in.
func Dial(a Address) *Conn {
	var socket net.Conn
	var err error
	dialer := &net.Dialer{Timeout: dialTime}
	if a.TLS == nil {
		socket, err = dialer.Dial("tcp", a.HostPort)
	} else {
		socket, err = tls.DialWithDialer(dialer, "tcp", a.HostPort, a.TLS)
	}
	if err != nil {
		return &Conn{err: err}
	}
	c := &Conn{socket: socket, in: bufio.NewReaderSize(patientReader{socket}, 256<<10)}
	if a.Password != "" {
		c.logIn(a)
	}
	return c
}

func (c *Conn) logIn(a Address) {
	if a.User == "" {
		c.Send("AUTH", a.Password)
	} else {
		c.Send("AUTH", a.User, a.Password)
	}
	// The rest of the error is not passed on, since a server may quote the command.
	if refusal := c.Refused(); refusal != "" {
		c.Fail(Refusal(refusal.Code() + " it does not take this user and password"))
	}
	c.Skip()
}

// A patientReader fails a read that gets nothing for silenceTime.
type patientReader struct{ net.Conn }

func (r patientReader) Read(b []byte) (int, error) {
	_ = r.SetReadDeadline(time.Now().Add(silenceTime)) // on a closed socket the read fails too
	return r.Conn.Read(b)
}

// Err returns the first error.
func (c *Conn) Err() error { return c.err }

// Fail records an error, unless one came first.
func (c *Conn) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Close ends the connection.
func (c *Conn) Close() {
	if c.socket != nil {
		c.socket.Close()
	}
}

// Send queues a command, whose reply the caller will read.
func (c *Conn) Send(words ...string) { c.SendWith(Items{}, words...) }

// SendWith is Send for a command that ends with items.
func (c *Conn) SendWith(items Items, words ...string) {
	c.out = redcon.AppendArray(c.out, len(words)+items.Len)
	for _, word := range words {
		c.out = redcon.AppendBulkString(c.out, word)
	}
	c.out = append(c.out, items.Raw...)
}

// Post queues a command whose reply matters only if it holds an error. The caller must
// have read the reply to every Send.
func (c *Conn) Post(words ...string) { c.PostWith(Items{}, words...) }

// PostWith is Post for a command that ends with items.
func (c *Conn) PostWith(items Items, words ...string) {
	c.SendWith(items, words...)
	c.posted++
}

// Flush sends what is queued, so that the server can work while the caller does.
func (c *Conn) Flush() {
	if c.err == nil && len(c.out) > 0 {
		_ = c.socket.SetWriteDeadline(time.Now().Add(silenceTime)) // on a closed socket the write fails too
		_, c.err = c.socket.Write(c.out)
	}
	c.out = c.out[:0]
}

// Settle sends what is queued, and waits for the replies to what was posted.
func (c *Conn) Settle() {
	c.Flush()
	for ; c.posted > 0; c.posted-- {
		c.skip()
	}
}

// ErrNotRESP says that the server speaks another protocol.
var ErrNotRESP = errors.New("it does not answer as Redis does; if it speaks TLS, give rediss://")

func (c *Conn) failUnexpected(kind byte) {
	c.Fail(fmt.Errorf("%w (a reply starts with %q)", ErrNotRESP, kind))
}
