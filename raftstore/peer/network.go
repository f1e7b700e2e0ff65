// Package peer connects the nodes of a cluster. Every connection is mutual TLS
// under a key derived from the shared secret, and opens with a greeting by
// which each end checks that the other is the node and the cluster it expects.
package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/datadir"
)

const (
	// handshakeTime bounds a connection's setup.
	handshakeTime = 2 * time.Second
	// maxHandshakes bounds the connections that have not yet shown the secret.
	maxHandshakes = 256
)

// Config describes a node's end of the network.
type Config struct {
	// Listener is the peer port. Without one, the node can reach nobody.
	Listener net.Listener
	Keyring  *Keyring
	Dir      *datadir.Dir
	// Founders are the peer addresses that the node was told of.
	Founders []string
	// Memory is what the node has room for, by which a leader may refuse to add it.
	Memory commands.Memory
	// Release is the version of this program, for its peers to show.
	Release string
	// Leads, if set, reports whether the node leads a cluster of more than one voter.
	Leads func() bool
	// Warn reports a refused connection, or other trouble with peers.
	Warn func(error)
}

// A Network is a node's end of the connections between peers.
type Network struct {
	Config
	MissedCalls MissedCalls

	addr      atomic.Pointer[string]
	raftConns chan net.Conn
	heard     table[string, Versions] // by node id: those in its latest greeting
	claims    table[string, string]   // by node id: the address that it last gave
	moves     table[Target, string]   // by old address: where the member answered instead

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// New prepares a network, which takes connections once Serve is called.
func New(config Config) (*Network, error) {
	n := &Network{Config: config, raftConns: make(chan net.Conn)}
	if n.Listener != nil && len(n.Keyring.all()) == 0 {
		return nil, errors.New("the peer port needs a secret")
	}
	n.SetAddr("")
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n, nil
}

// Addr returns the address at which this node expects to be reached.
func (n *Network) Addr() string { return *n.addr.Load() }

// SetAddr changes Addr.
func (n *Network) SetAddr(addr string) { n.addr.Store(&addr) }

// Serve starts to take connections. Calls go to the methods of service, which
// have the form that net/rpc asks for.
func (n *Network) Serve(service any) error {
	calls := rpc.NewServer()
	if err := calls.RegisterName(serviceName, service); err != nil {
		return err
	}
	if n.Listener != nil {
		n.running.Go(func() { n.accept(calls) })
	}
	return nil
}

// Close closes the port and every connection.
func (n *Network) Close() {
	n.cancel()
	if n.Listener != nil {
		_ = n.Listener.Close()
	}
	n.running.Wait()
}

func (n *Network) accept(calls *rpc.Server) {
	handshakes := make(chan struct{}, maxHandshakes)
	for n.ctx.Err() == nil {
		raw, err := n.Listener.Accept()
		if err != nil {
			time.Sleep(5 * time.Millisecond) // closed, or out of descriptors for now
			continue
		}
		select {
		case handshakes <- struct{}{}:
			n.running.Go(func() {
				conn, purpose, err := n.admit(n.own(raw))
				<-handshakes
				n.route(conn, purpose, err, calls)
			})
		default:
			_ = raw.Close()
		}
	}
}

func (n *Network) route(conn net.Conn, purpose purpose, err error, calls *rpc.Server) {
	var refusal *Refusal
	switch {
	case errors.As(err, &refusal):
		host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
		n.Warn(fmt.Errorf("refused a peer connection from %s: %w", host, err))
	case err != nil:
	case purpose == forCalls:
		calls.ServeConn(conn)
	case purpose == forRaft:
		select {
		case n.raftConns <- conn:
			return
		case <-n.ctx.Done():
		}
	}
	_ = conn.Close()
}

// own ties a connection to the network's lifetime. Raft's transport closes
// none of its connections when it shuts down.
func (n *Network) own(conn net.Conn) net.Conn {
	return ownedConn{conn, context.AfterFunc(n.ctx, func() { _ = conn.Close() })}
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}
