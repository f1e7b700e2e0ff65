package peer

import (
	"crypto/tls"
	"net"
	"sync"

	"github.com/corral-cache/corral/commands/spare"
)

// tlsRecord is the most that TLS sends in one write to its connection.
const tlsRecord = 16 << 10

// A corkedConn lies under the TLS of a connection that this node has dialled. While it
// is corked it gathers the records, which would otherwise each cost a system call.
type corkedConn struct {
	net.Conn
	mu       sync.Mutex // TLS also writes when it reads or is closed
	gathered []byte     // nil unless it is corked
}

func (c *corkedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gathered == nil {
		return c.Conn.Write(p)
	}
	c.gathered = append(c.gathered, p...)
	return len(p), nil
}

func (c *corkedConn) cork(size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathered = spare.Take(size)
}

func (c *corkedConn) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.gathered)
	spare.Give(c.gathered)
	c.gathered = nil
	return err
}

// writeCorked writes p to a connection that this node has dialled, in one system call.
func writeCorked(conn *tls.Conn, p []byte) (int, error) {
	if len(p) <= tlsRecord {
		return conn.Write(p)
	}
	under := conn.NetConn().(*corkedConn)
	under.cork(len(p) + tlsRecord) // with room for the records' headers
	n, err := conn.Write(p)
	if err := under.uncork(); err != nil {
		return 0, err
	}
	return n, err
}
