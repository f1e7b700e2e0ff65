package peer

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/raftstore/datadir"
)

// Stream returns the network as Raft's transport wants it. It dials only
// addresses made by Dialable, and gives the node's id as its own address, which
// Raft uses just to tell nodes apart.
func (n *Network) Stream() raft.StreamLayer { return stream{n} }

// Dialable joins a member's id to its address, since Raft's transport passes
// only an address on, and the handshake must check who answers there.
func Dialable(id raft.ServerID, addr raft.ServerAddress) raft.ServerAddress {
	return raft.ServerAddress(id) + "@" + addr
}

type stream struct{ network *Network }

func (s stream) Dial(dialable raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	id, addr, _ := strings.Cut(string(dialable), "@")
	agreed := s.network.Dir.Rules()
	conn, err := s.network.dial(s.network.ctx, Target{ID: id, Addr: addr}, forRaft)
	if err != nil {
		return nil, err
	}
	return raftConn{conn, s.network.Dir, agreed}, nil
}

// A raftConn fails once its node has moved to higher rules than it was opened under. Raft
// then dials again, so no entry or snapshot reaches a peer that has not agreed to its rules.
type raftConn struct {
	*tls.Conn
	dir    *datadir.Dir
	agreed rules.Version
}

var errRaised = errors.New("the connection is older than the cluster's rules")

func (c raftConn) Write(p []byte) (int, error) {
	if c.dir.Rules() > c.agreed {
		return 0, errRaised
	}
	return writeCorked(c.Conn, p)
}

func (s stream) Accept() (net.Conn, error) {
	select {
	case conn := <-s.network.raftConns:
		return conn, nil
	case <-s.network.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s stream) Close() error {
	s.network.cancel()
	return nil
}

func (s stream) Addr() net.Addr { return nodeAddr(s.network.Dir.Node()) }

type nodeAddr string

func (nodeAddr) Network() string  { return "corral" }
func (a nodeAddr) String() string { return string(a) }
