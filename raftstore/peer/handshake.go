package peer

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/corral-cache/corral/commands"
)

// A Target is a node and the address to look for it at.
type Target struct{ ID, Addr string }

// A purpose says what a connection carries after the greetings.
type purpose string

const (
	forNothing purpose = "probe"
	forRaft    purpose = "raft"
	forCalls   purpose = "calls"
)

// A Greeting is what a node says of itself.
type Greeting struct {
	Versions
	ID       string
	Cluster  string // empty until the node has founded or joined one
	Addr     string
	Founders []string
	Memory   commands.Memory
	Leads    bool // it leads a cluster of more than one voter

	Purpose purpose // the caller's
	Wants   Target  // the node that the caller dialled
}

// A Refusal says why two nodes that can reach each other will not talk.
type Refusal struct{ reason string }

func (r *Refusal) Error() string { return r.reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

const otherSecret = "it has another secret"

// ErrUnreached marks an error that arose before anything was sent.
var ErrUnreached = errors.New("cannot reach the node")

// Probe asks whichever node is at addr who it is.
func (n *Network) Probe(ctx context.Context, addr string) (Greeting, error) {
	conn, greeting, err := n.dialAt(ctx, Target{Addr: addr}, forNothing)
	if err == nil {
		n.claims.put(greeting.ID, addr)
		_ = conn.Close()
	}
	return greeting, err
}

// Greeting returns what this node says of itself.
func (n *Network) Greeting() Greeting {
	return Greeting{Versions: n.versions(), ID: n.Dir.Node(), Cluster: n.Dir.Cluster(), Addr: n.Addr(), Founders: n.Founders, Memory: n.Memory, Leads: n.Leads != nil && n.Leads()}
}

// TakeMove returns, once, the address at which a member answered when it did not
// at its known one; or "".
func (n *Network) TakeMove(old Target) string { return n.moves.take(old) }

// dial tries the member's known address, then the one that it last claimed. So a member
// is found after a restart elsewhere, even while there is no leader to record that.
func (n *Network) dial(ctx context.Context, to Target, purpose purpose) (*tls.Conn, error) {
	conn, _, err := n.dialAt(ctx, to, purpose)
	if claimed, _ := n.claims.get(to.ID); err != nil && claimed != "" && claimed != to.Addr {
		if conn, _, err := n.dialAt(ctx, Target{ID: to.ID, Addr: claimed}, purpose); err == nil {
			n.moves.put(to, claimed)
			return conn, nil
		}
	}
	return conn, err
}

func (n *Network) dialAt(ctx context.Context, to Target, purpose purpose) (*tls.Conn, Greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	defer context.AfterFunc(n.ctx, cancel)()
	ours := n.Greeting()
	ours.Purpose, ours.Wants = purpose, to

	err := refuse("this node has no secret, and so no peer port")
	for _, credentials := range n.Keyring.all() {
		var conn *tls.Conn
		var theirs Greeting
		conn, theirs, err = n.call(ctx, credentials, ours)
		if err == nil {
			return conn, theirs, nil
		}
		if _, unknown := errors.AsType[*tls.CertificateVerificationError](err); !unknown {
			break
		}
		err = refuse(otherSecret)
	}
	return nil, Greeting{}, fmt.Errorf("%w at %s: %w", ErrUnreached, to.Addr, err)
}

// call is the caller's half of the handshake.
func (n *Network) call(ctx context.Context, credentials *tls.Config, ours Greeting) (*tls.Conn, Greeting, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", ours.Wants.Addr)
	if err != nil {
		return nil, Greeting{}, err
	}
	conn := tls.Client(&corkedConn{Conn: n.own(raw)}, credentials)
	inTime := context.AfterFunc(ctx, func() { _ = raw.Close() })
	var theirs Greeting
	err = send(conn, ours)
	if err == nil {
		theirs, err = n.receive(conn)
	}
	if !inTime() {
		err = ctx.Err()
	}
	if err == nil {
		err = agree(ours, theirs)
	}
	if err != nil {
		_ = conn.Close()
		return nil, Greeting{}, err
	}
	return conn, theirs, nil
}

// admit is the called node's half of the handshake.
func (n *Network) admit(raw net.Conn) (net.Conn, purpose, error) {
	stranger := false
	conn := tls.Server(raw, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		all := n.Keyring.all()
		for _, credentials := range all {
			if credentials.ServerName == hello.ServerName {
				return credentials, nil
			}
		}
		// Showing a certificate lets the caller, too, name the cause.
		stranger = true
		return all[0], nil
	}})
	_ = conn.SetDeadline(time.Now().Add(handshakeTime))
	theirs, err := n.receive(conn)
	if err != nil && stranger {
		err = refuse(otherSecret)
	}
	if err == nil {
		err = n.enrol(theirs)
	}
	if err != nil {
		return conn, "", err
	}
	ours := n.Greeting()
	n.MissedCalls.hear(theirs, ours)
	if err := errors.Join(send(conn, ours), conn.SetDeadline(time.Time{})); err != nil {
		return conn, "", err
	}
	err = agree(theirs, ours)
	if err == nil && theirs.Purpose != forNothing {
		n.claims.put(theirs.ID, theirs.Addr)
	}
	return conn, theirs.Purpose, err
}

// enrol lets a node without a cluster be claimed by the first one that knows
// it by its id. It also raises the directory to the rules of the entries that the
// caller may send, before the first can arrive.
func (n *Network) enrol(caller Greeting) error {
	if caller.Purpose != forRaft || n.Compatible(caller) != nil {
		return nil
	}
	if agree(caller, n.Greeting()) != nil {
		return nil // the caller is told why
	}
	if err := n.Dir.Raise(caller.MinRules); err != nil {
		return refuse("this node cannot move to rules %d: %v; if the disk is full, make room", caller.MinRules, err)
	}
	return n.Dir.Enrol(caller.Cluster)
}

// agree is checked by both ends.
func agree(caller, called Greeting) error {
	if err := compatible(caller, called); err != nil {
		return err
	}
	switch {
	case caller.Purpose == forNothing:
		return nil
	case caller.Cluster != "" && called.Cluster != "" && caller.Cluster != called.Cluster:
		return refuse("it is of another cluster: node %s belongs to %s and node %s to %s", caller.ID, caller.Cluster, called.ID, called.Cluster)
	case caller.Wants.ID != called.ID:
		return refuse("node %s has taken the place of node %s", called.ID, caller.Wants.ID)
	}
	return nil
}

// A greeting is framed by its length, so that reading it takes no byte of the
// protocol that follows.
func send(w io.Writer, g Greeting) error {
	body, _ := json.Marshal(g)
	_, err := w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(body))), body...))
	return err
}

func (n *Network) receive(r io.Reader) (g Greeting, err error) {
	var length uint16
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return g, err
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return g, err
	}
	g.Versions = release010
	if err := json.Unmarshal(body, &g); err != nil {
		return g, err
	}
	n.heard.put(g.ID, g.Versions)
	return g, nil
}
