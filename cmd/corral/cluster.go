package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/raftstore"
	"github.com/corral-cache/corral/server/admin"
)

// operationTime outlasts the server's own limit on a change of membership.
const operationTime = 11 * time.Minute

// The server finds these methods by a type assertion, which would fail in silence.
var _ admin.Cluster = (*raftstore.Node)(nil)

type clusterCmd struct {
	Local    localCmd    `cmd:"" help:"Run three nodes on this machine, to try a failover."`
	Status   statusCmd   `cmd:"" help:"List the members. It fails unless the node that it asks is ready."`
	Add      addCmd      `cmd:"" help:"Add a running node that has an empty directory."`
	Remove   removeCmd   `cmd:"" help:"Take a member out of the cluster."`
	Transfer transferCmd `cmd:"" help:"Hand the leadership to another member."`
}

type addCmd struct {
	Peer string `arg:"" help:"The new node's peer address, as HOST:PORT."`
	connectFlags
}

type removeCmd struct {
	Member string `arg:"" help:"Its id, client address or peer address."`
	connectFlags
}

type transferCmd struct {
	Member string `arg:"" optional:"" help:"Its id, client address or peer address; by default, the most current follower."`
	connectFlags
}

func (c *addCmd) Run(ctx context.Context) error {
	if err := checkDialable("the peer address", c.Peer); err != nil {
		return err
	}
	return c.change(ctx, c.Peer+" has caught up, and votes", "ADD", c.Peer)
}

func (c *removeCmd) Run(ctx context.Context) error {
	return c.change(ctx, c.Member+" is no longer a member, and can be stopped", "REMOVE", c.Member)
}

func (c *transferCmd) Run(ctx context.Context) error {
	return c.change(ctx, cmp.Or(c.Member, "another member")+" now leads", "TRANSFER", c.Member)
}

func (f *connectFlags) change(ctx context.Context, done, verb, subject string) error {
	return f.operate(ctx, func(conn *redis.Conn) error {
		if err := conn.Do(ctx, "RAFT", verb, subject).Err(); err != nil {
			return err
		}
		fmt.Println(done)
		return nil
	})
}

// operate gives do one connection, on which a reply may take minutes.
func (f *connectFlags) operate(ctx context.Context, do func(*redis.Conn) error) error {
	client, err := f.connect(ctx, 0)
	if err != nil {
		return err
	}
	defer client.Close()
	// Cancelling alone does not interrupt go-redis's read.
	defer context.AfterFunc(ctx, func() { client.Close() })()
	conn := client.WithTimeout(operationTime).Conn()
	defer conn.Close()
	err = do(conn)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
