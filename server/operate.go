package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/corral-cache/corral/commands"
)

// A Cluster is a Backend that has a disk, and may have other members. A member is
// named by its id or an address. Errors are texts for the operator.
type Cluster interface {
	Add(ctx context.Context, peerAddr string) error
	Remove(ctx context.Context, member string) error
	// Transfer makes a member lead; or, for "", the most current follower.
	Transfer(ctx context.Context, member string) error
	TakeSnapshot() error
	Backup(w io.Writer) error
}

const errInMemory = commands.Error("ERR this node runs with --memory, and so has neither a disk nor a cluster")

func (s *Server) cluster() (Cluster, error) {
	if cluster, ok := s.backend.(Cluster); ok {
		return cluster, nil
	}
	return nil, errInMemory
}

func raftCommands() []local {
	return []local{
		declare("raft|members", "", 2, 0, raftMembers, "Describes each member as this node sees it."),
		declare("raft|add", "peer-address", 3, commands.NoMulti, changeCluster(Cluster.Add), "Adds a node, and returns once it has caught up and votes."),
		declare("raft|remove", "member", 3, commands.NoMulti, changeCluster(Cluster.Remove), "Removes a member, unless the rest would have no quorum."),
		declare("raft|transfer", "[member]", -2, commands.NoMulti, changeCluster(Cluster.Transfer), "Hands the leadership to a member, or to the most current follower."),
	}
}

func raftMembers(c *conn, _ [][]byte) error {
	status := c.srv.backend.Status()
	c.out.Array(len(status.Members))
	for _, m := range status.Members {
		state := "up"
		switch {
		case !status.Quorum:
			state = either(m.Self, "without quorum", "unknown")
		case m.DownFor > 0:
			state = "down"
		case !m.Voter || m.Self && !status.Ready:
			state = "catching up"
		}
		c.record("id", m.ID, "self", either(m.Self, "1", "0"), "role", either(m.Leader, "leader", either(m.Voter, "follower", "learner")),
			"state", state, "addr", m.Addr, "peer-addr", m.PeerAddr, "sentinel-addr", m.SentinelAddr,
			"log-index", strconv.FormatUint(m.Match, 10), "down-ms", strconv.FormatInt(m.DownFor.Milliseconds(), 10), "version", m.Version)
	}
	return nil
}

// record writes a map of strings, given as names and values in turn.
func (c *conn) record(fields ...string) {
	c.out.Map(len(fields) / 2)
	for _, field := range fields {
		c.out.Text(field)
	}
}

func changeCluster(change func(Cluster, context.Context, string) error) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		subject := ""
		if len(args) > 3 {
			return commands.ErrSyntax
		} else if len(args) == 3 {
			subject = string(args[2])
		}
		return c.operate(func(ctx context.Context, cluster Cluster) error { return change(cluster, ctx, subject) })
	}
}

// operate answers OK once do has succeeded.
func (c *conn) operate(do func(context.Context, Cluster) error) error {
	cluster, err := c.srv.cluster()
	if err != nil {
		return err
	}
	c.await(func(ctx context.Context) { err = do(ctx, cluster) })
	if err == nil {
		c.out.OK()
	}
	return asReply(err)
}

// asReply gives a Cluster's error its code.
func asReply(err error) error {
	if err == nil || errors.Is(err, commands.ErrClusterDown) {
		return err
	}
	return fmt.Errorf("ERR %w", err)
}

// await runs something slow, which must not use the connection. Meanwhile pushes
// go out, and ctx ends if the client leaves or the server drains.
func (c *conn) await(slow func(ctx context.Context)) {
	ctx, cancel := context.WithCancel(c.srv.life)
	done := make(chan struct{})
	go func() {
		slow(ctx)
		close(done)
		cancel()
		c.poke()
	}()
	for ctx.Err() == nil && !c.gone && c.in.err == nil {
		c.deliver()
		c.flush()
		c.receive(time.Time{})
	}
	cancel()
	<-done
	c.batch.begin()
}
