// Package admin serves a node's operator: INFO, CONFIG, snapshots and backups, the
// members of the cluster, COMMAND, the slow log, DIAGNOSE, and the figures on HTTP.
package admin

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/metrics"
	"github.com/corral-cache/corral/server/monitor"
	"github.com/corral-cache/corral/server/push"
	"github.com/corral-cache/corral/server/wire"
)

// A Backend is what a Node needs of the driver of its machine.
type Backend interface {
	Status() commands.Status
	// Replicas counts the followers that hold all that is applied here, once
	// there are enough or ctx ends.
	Replicas(ctx context.Context, want int) int
	// Gather returns each reachable member's report, by its id.
	Gather(ctx context.Context) map[string][]byte
}

// Connections are a server's counts of its clients.
type Connections struct {
	Open, Blocked      int
	Accepted, Rejected int64 // since the start
}

// A Node is one server, as its operator sees it.
type Node struct {
	Version, Dir, RunID string
	MaxClients          int
	Started             time.Time
	Life                context.Context // ends when the server starts to drain
	Stop                func()          // nil refuses SHUTDOWN
	Clock               func(time.Time) time.Time
	Connections         func() Connections
	Machine             *machine.Machine
	Backend             Backend
	Monitor             *monitor.Monitor
	Hub                 *push.Hub
	Gate                *access.Gate
	Table               *commands.Table      // of the client port
	Files               func() metrics.Files // nil if nothing is read from files
	Log                 *slog.Logger

	// Leaving is set ahead of a drain, so that a load balancer can turn away first.
	Leaving atomic.Bool

	saves    saves
	baseline atomic.Pointer[baseline]
}

// A Host is what a Client needs of the connection that it is a part of.
type Host interface {
	// IsCurrent reports whether the node holds every write that has been acknowledged.
	IsCurrent() bool
	// InExec reports whether EXEC is writing its reply, in which nothing may wait.
	InExec() bool
	// Commit has the backend apply a write.
	Commit(machine.Write) (*machine.Result, error)
	// Await runs something slow, which must not use the connection. Meanwhile pushes
	// go out, and ctx ends if the client leaves or the server drains.
	Await(slow func(ctx context.Context))
	// Untimed keeps the time until resume is called out of the command's latency.
	Untimed() (resume func())
	SetReadOnly(on bool)
	// Sees reports whether the connection's user may read a key.
	Sees(key []byte) bool
}

// A Client is one connection's use of the Node.
type Client struct {
	*wire.Conn
	host    Host
	node    *Node
	session *machine.Session
	backup  io.ReadCloser // from BACKUP BEGIN to its end
}

// NewClient returns the Client of a new connection.
func (n *Node) NewClient(conn *wire.Conn, session *machine.Session, host Host) *Client {
	return &Client{Conn: conn, host: host, node: n, session: session}
}
