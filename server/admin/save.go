package admin

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
)

const backupChunk = 1 << 20

// saves are the snapshots that clients have asked for.
type saves struct {
	running atomic.Bool
	last    atomic.Int64 // in Unix seconds
}

// SaveCommands take snapshots and backups, and stop the node.
var SaveCommands = []local.Command[*Client]{
	local.Declare("save", "", 1, commands.NoMulti, save, "Writes a snapshot of this node, which shortens its log. Other clients are not held up."),
	local.Declare("bgsave", "[SCHEDULE]", -1, 0, backgroundSave, "Starts a SAVE, and returns."),
	local.Declare("lastsave", "", 1, 0, lastSave, "Returns the time of the last SAVE or BGSAVE, or else of the node's start."),
	local.Declare("backup|begin", "[WITHOUTQUORUM]", -2, commands.NoMulti, beginBackup, "Starts a backup, for this connection to read."),
	local.Declare("backup|read", "", 2, commands.NoMulti, readBackup, "Returns the backup's next bytes, or null at its end."),
	local.Declare("shutdown", "[NOSAVE|SAVE] [NOW] [FORCE]", -1, commands.NoMulti|commands.Audited, shutdown, "Drains this node and ends its process, as SIGTERM does."),
}

func (n *Node) save(cluster Cluster) error {
	err := cluster.TakeSnapshot()
	if err == nil {
		n.saves.last.Store(time.Now().Unix())
	}
	return err
}

func save(c *Client, _ [][]byte) error {
	return c.Operate(func(_ context.Context, cluster Cluster) error { return c.node.save(cluster) })
}

func backgroundSave(c *Client, args [][]byte) error {
	n := c.node
	cluster, err := n.cluster()
	switch {
	case len(args) > 2 || len(args) == 2 && !commands.Is(args[1], "schedule"):
		return commands.ErrSyntax
	case err != nil:
		return err
	case n.saves.running.Swap(true):
		return commands.Error("ERR Background save already in progress")
	}
	go func() {
		defer n.saves.running.Store(false)
		if err := n.save(cluster); err != nil {
			n.Log.Error("BGSAVE failed", "error", err)
		}
	}()
	c.Out.Simple("Background saving started")
	return nil
}

func lastSave(c *Client, _ [][]byte) error {
	c.Out.Int(max(c.node.saves.last.Load(), c.node.Started.Unix()))
	return nil
}

func beginBackup(c *Client, args [][]byte) error {
	cluster, err := c.node.cluster()
	switch withoutQuorum := len(args) == 3 && commands.Is(args[2], "withoutquorum"); {
	case len(args) > 2 && !withoutQuorum:
		return commands.ErrSyntax
	case err != nil:
		return err
	case !c.host.IsCurrent() && !withoutQuorum:
		return commands.ErrClusterDown
	}
	c.EndBackup()
	r, w := io.Pipe()
	go func() { w.CloseWithError(cluster.Backup(w)) }()
	c.backup = r
	c.Out.OK()
	return nil
}

// EndBackup abandons the client's backup, if it has begun one.
func (c *Client) EndBackup() {
	if c.backup != nil {
		c.backup.Close()
		c.backup = nil
	}
}

func readBackup(c *Client, _ [][]byte) (err error) {
	source := c.backup
	if source == nil {
		return commands.Error("ERR BACKUP READ without BACKUP BEGIN")
	}
	var chunk []byte
	c.host.Await(func(ctx context.Context) {
		defer context.AfterFunc(ctx, func() { source.Close() })()
		chunk, err = io.ReadAll(io.LimitReader(source, backupChunk))
	})
	switch {
	case err != nil:
		c.EndBackup()
		return fmt.Errorf("ERR the backup failed: %w", err)
	case len(chunk) == 0:
		c.EndBackup()
		c.Out.Null()
	default:
		c.Out.Bulk(chunk)
	}
	return nil
}

// shutdown has nothing to save: every acknowledged write is in the log.
func shutdown(c *Client, args [][]byte) error {
	for _, arg := range args[1:] {
		switch strings.ToLower(string(arg)) {
		case "nosave", "now", "force":
		case "save":
			if _, err := c.node.cluster(); err != nil {
				return err
			}
		case "abort":
			return commands.Error("ERR No shutdown in progress.")
		default:
			return commands.ErrSyntax
		}
	}
	if c.node.Stop == nil {
		return commands.Error("ERR this server is part of another program, which alone can stop it")
	}
	c.node.Log.Info("a client sent SHUTDOWN", "addr", c.Addr())
	c.Closing = true
	c.node.Stop()
	return nil
}
