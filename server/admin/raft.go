package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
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

func (n *Node) cluster() (Cluster, error) {
	if cluster, ok := n.Backend.(Cluster); ok {
		return cluster, nil
	}
	return nil, errInMemory
}

// RaftCommands show and change the members of the cluster.
var RaftCommands = []local.Command[*Client]{
	local.Declare("raft|members", "", 2, 0, raftMembers, "Describes each member as this node sees it."),
	local.Declare("raft|add", "peer-address", 3, commands.NoMulti|commands.AuditedWithTarget, changeCluster(Cluster.Add), "Adds a node, and returns once it has caught up and votes."),
	local.Declare("raft|remove", "member", 3, commands.NoMulti|commands.AuditedWithTarget, changeCluster(Cluster.Remove), "Removes a member, unless the rest would have no quorum."),
	local.Declare("raft|transfer", "[member]", -2, commands.NoMulti|commands.AuditedWithTarget, changeCluster(Cluster.Transfer), "Hands the leadership to a member, or to the most current follower."),
}

func raftMembers(c *Client, _ [][]byte) error {
	status := c.node.Backend.Status()
	c.Out.Array(len(status.Members))
	for _, m := range status.Members {
		state := "up"
		switch {
		case !status.Quorum:
			state = local.Either(m.Self, "without quorum", "unknown")
		case m.DownFor > 0:
			state = "down"
		case !m.Voter || m.Behind || m.Self && !status.Ready:
			state = "catching up"
		}
		local.WriteRecord(c.Out, "id", m.ID, "self", local.Either(m.Self, "1", "0"), "role", local.Either(m.Leader, "leader", local.Either(m.Voter, "follower", "learner")),
			"state", state, "addr", m.Addr, "peer-addr", m.PeerAddr, "sentinel-addr", m.SentinelAddr,
			"log-index", strconv.FormatUint(m.Match, 10), "down-ms", strconv.FormatInt(m.DownFor.Milliseconds(), 10), "version", m.Version)
	}
	return nil
}

func changeCluster(change func(Cluster, context.Context, string) error) func(*Client, [][]byte) error {
	return func(c *Client, args [][]byte) error {
		subject := ""
		if len(args) > 3 {
			return commands.ErrSyntax
		} else if len(args) == 3 {
			subject = string(args[2])
		}
		return c.Operate(func(ctx context.Context, cluster Cluster) error { return change(cluster, ctx, subject) })
	}
}

// Operate answers OK once do has succeeded.
func (c *Client) Operate(do func(context.Context, Cluster) error) error {
	cluster, err := c.node.cluster()
	if err != nil {
		return err
	}
	c.host.Await(func(ctx context.Context) { err = do(ctx, cluster) })
	if err == nil {
		c.Out.OK()
	} else if !errors.Is(err, commands.ErrClusterDown) {
		return fmt.Errorf("ERR %w", err)
	}
	return err
}
