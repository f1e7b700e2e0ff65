package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"net/rpc"
	"sync"
	"time"
)

const (
	serviceName = "Peer"
	// RetryPause is the time between attempts to reach the same node.
	RetryPause = 10 * time.Millisecond
)

// AskAll asks all of the nodes at once, and returns their answers in the same order.
func AskAll[Node, Answer any](nodes []Node, ask func(Node) Answer) []Answer {
	answers := make([]Answer, len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		calls.Go(func() { answers[i] = ask(node) })
	}
	calls.Wait()
	return answers
}

// A Link makes one call at a time, and keeps its connection between calls to
// the same node. Each user has its own, so that a large write never delays a
// read, and giving up on one call harms no other.
type Link struct {
	network *Network
	to      Target
	conn    *tls.Conn
	client  *rpc.Client
}

// Link returns a link that is not yet connected.
func (n *Network) Link() *Link { return &Link{network: n} }

// Call makes one call on a connection of its own.
func (n *Network) Call(ctx context.Context, to Target, method string, args, reply any) error {
	link := n.Link()
	defer link.Close()
	return link.Call(ctx, to, method, args, reply)
}

// Call calls a method of the node's service. An error that is ErrUnreached
// means that the node did not get the call.
func (l *Link) Call(ctx context.Context, to Target, method string, args, reply any) error {
	if l.client != nil && l.to == to {
		// ErrShutdown means that the connection was found dead before the call.
		if err := l.call(ctx, method, args, reply); !errors.Is(err, rpc.ErrShutdown) {
			return err
		}
	}
	if err := l.Connect(ctx, to); err != nil {
		return err
	}
	return l.call(ctx, method, args, reply)
}

// Connect makes a new connection ahead of a call.
func (l *Link) Connect(ctx context.Context, to Target) error {
	l.Close()
	conn, err := l.network.dial(ctx, to, forCalls)
	if err == nil {
		l.to, l.conn, l.client = to, conn, rpc.NewClient(conn)
	}
	return err
}

func (l *Link) call(ctx context.Context, method string, args, reply any) error {
	// Only closing the connection ends a call to a node that is frozen.
	conn := l.conn
	inTime := context.AfterFunc(ctx, func() { abort(conn) })
	err := l.client.Call(serviceName+"."+method, args, reply)
	if _, answered := errors.AsType[rpc.ServerError](err); !inTime() || err != nil && !answered {
		l.Close()
	}
	return err
}

// Close drops the connection. The link can still be used.
func (l *Link) Close() {
	if l.client != nil {
		abort(l.conn)
		l.conn, l.client = nil, nil
	}
}

// abort closes a connection without TLS's closing message, which can block.
func abort(conn *tls.Conn) { _ = conn.NetConn().Close() }
