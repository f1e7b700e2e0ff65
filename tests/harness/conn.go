package harness

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"
)

// A Conn is a bare connection, for tests that need exact bytes, control over
// pipelining, or thousands of sockets. It reads RESP2 and RESP3.
//
// Methods that return an error may run on any goroutine, and one may send while
// another reads. The others fail the test, and belong on its goroutine.
type Conn struct {
	*net.TCPConn
	// Stream is the socket, or TLS over it, with no buffer and no new deadlines.
	Stream io.ReadWriter
	// Timeout bounds each write, and the wait for each reply.
	Timeout time.Duration

	t      T
	reader *bufio.Reader
	queued []byte
}

// Dial connects to addr, and sends nothing.
func Dial(t T, addr string) *Conn {
	t.Helper()
	c, err := dial(t, addr, Patience)
	require.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

// DialMany opens n connections, spread over the addresses. They are reset when
// closed, since tens of thousands in TIME_WAIT would use up the machine's ports.
func DialMany(t T, n int, addrs ...string) []*Conn {
	t.Helper()
	conns := make([]*Conn, n)
	for i := range conns {
		conns[i] = Dial(t, addrs[i%len(addrs)])
		require.NoError(t, conns[i].SetLinger(0))
	}
	return conns
}

func dial(t T, addr string, timeout time.Duration) (*Conn, error) {
	conn, err := net.DialTimeout("tcp", addr, timeout)
	if err != nil {
		return nil, err
	}
	return &Conn{TCPConn: conn.(*net.TCPConn), Stream: conn, Timeout: timeout, t: t, reader: bufio.NewReader(conn)}, nil
}

// AppendCommand encodes a command. An argument that is not a string or bytes is
// sent as fmt prints it, so a time.Duration has its unit.
func AppendCommand(buf []byte, args ...any) []byte {
	buf = redcon.AppendArray(buf, len(args))
	for _, arg := range args {
		switch arg := arg.(type) {
		case []byte:
			buf = redcon.AppendBulk(buf, arg)
		case string:
			buf = redcon.AppendBulkString(buf, arg)
		default:
			buf = redcon.AppendBulkString(buf, fmt.Sprint(arg))
		}
	}
	return buf
}

// Queue adds a command to the next Flush.
func (c *Conn) Queue(args ...any) { c.queued = AppendCommand(c.queued, args...) }

// Flush sends the queued commands in one write.
func (c *Conn) Flush() error {
	_, err := c.Write(c.queued)
	c.queued = c.queued[:0]
	return err
}

// Write sends bytes as they are.
func (c *Conn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
		return 0, err
	}
	return c.Stream.Write(data)
}

// Receive reads one reply or push. An error reply is a Reply like any other.
func (c *Conn) Receive() (Reply, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
		return Reply{}, err
	}
	return readReply(c.reader)
}

// Line reads one line, without its ending.
func (c *Conn) Line() (string, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
		return "", err
	}
	line, err := c.reader.ReadString('\n')
	return strings.TrimSuffix(line, "\r\n"), err
}

// Call sends a command and reads a reply. An error reply is also an error.
func (c *Conn) Call(args ...any) (Reply, error) {
	c.Queue(args...)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	reply, err := c.Receive()
	if err != nil {
		return reply, err
	}
	return reply, reply.Err()
}

// Send sends a command, behind any that are queued, and reads nothing.
func (c *Conn) Send(args ...any) {
	c.t.Helper()
	c.Queue(args...)
	require.NoError(c.t, c.Flush())
}

// Next reads one reply, which may be an error reply.
func (c *Conn) Next() Reply {
	c.t.Helper()
	reply, err := c.Receive()
	require.NoError(c.t, err)
	return reply
}

// Do is Send and then Next.
func (c *Conn) Do(args ...any) Reply {
	c.t.Helper()
	c.Send(args...)
	return c.Next()
}

// Expect requires that a command's reply prints as want.
func (c *Conn) Expect(want string, args ...any) {
	c.t.Helper()
	require.Equal(c.t, want, c.Do(args...).String(), "reply to %.100v", args)
}

// pipelineDepth is how many commands Pipeline sends before it reads.
const pipelineDepth = 1000

// Pipeline sends n commands, many to a write, and hands each reply to got, which
// may be nil. It stops at the first error reply.
func (c *Conn) Pipeline(n int, command func(i int) []any, got func(i int, reply Reply)) error {
	for start := 0; start < n; start += pipelineDepth {
		end := min(n, start+pipelineDepth)
		for i := start; i < end; i++ {
			c.Queue(command(i)...)
		}
		if err := c.Flush(); err != nil {
			return err
		}
		for i := start; i < end; i++ {
			reply, err := c.Receive()
			if err := cmp.Or(err, reply.Err()); err != nil {
				return fmt.Errorf("command %d of %d: %w", i+1, n, err)
			}
			if got != nil {
				got(i, reply)
			}
		}
	}
	return nil
}

// Each is Pipeline, but fails the test on an error.
func (c *Conn) Each(n int, command func(i int) []any, got func(i int, reply Reply)) {
	c.t.Helper()
	require.NoError(c.t, c.Pipeline(n, command, got))
}
