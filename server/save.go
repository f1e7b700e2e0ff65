package server

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
)

const backupChunk = 1 << 20

// saves are the snapshots that clients have asked for.
type saves struct {
	running atomic.Bool
	last    atomic.Int64 // in Unix seconds
}

func saveCommands() []local {
	return []local{
		declare("save", "", 1, commands.NoMulti, save, "Writes a snapshot of this node, which shortens its log. Other clients are not held up."),
		declare("bgsave", "[SCHEDULE]", -1, 0, backgroundSave, "Starts a SAVE, and returns."),
		declare("lastsave", "", 1, 0, lastSave, "Returns the time of the last SAVE or BGSAVE, or else of the node's start."),
		declare("backup|begin", "[WITHOUTQUORUM]", -2, commands.NoMulti, beginBackup, "Starts a backup, for this connection to read."),
		declare("backup|read", "", 2, commands.NoMulti, readBackup, "Returns the backup's next bytes, or null at its end."),
		declare("shutdown", "[NOSAVE|SAVE] [NOW] [FORCE]", -1, commands.NoMulti, shutdown, "Drains this node and ends its process, as SIGTERM does."),
	}
}

func (s *Server) save(cluster Cluster) error {
	err := cluster.TakeSnapshot()
	if err == nil {
		s.saves.last.Store(time.Now().Unix())
	}
	return err
}

func save(c *conn, _ [][]byte) error {
	return c.operate(func(_ context.Context, cluster Cluster) error { return c.srv.save(cluster) })
}

func backgroundSave(c *conn, args [][]byte) error {
	s := c.srv
	cluster, err := s.cluster()
	switch {
	case len(args) > 2 || len(args) == 2 && !commands.Is(args[1], "schedule"):
		return commands.ErrSyntax
	case err != nil:
		return err
	case s.saves.running.Swap(true):
		return commands.Error("ERR Background save already in progress")
	}
	go func() {
		defer s.saves.running.Store(false)
		if err := s.save(cluster); err != nil {
			s.log.Error("BGSAVE failed", "error", err)
		}
	}()
	c.out.Simple("Background saving started")
	return nil
}

func lastSave(c *conn, _ [][]byte) error {
	c.out.Int(max(c.srv.saves.last.Load(), c.srv.started.Unix()))
	return nil
}

func beginBackup(c *conn, args [][]byte) error {
	cluster, err := c.srv.cluster()
	switch withoutQuorum := len(args) == 3 && commands.Is(args[2], "withoutquorum"); {
	case len(args) > 2 && !withoutQuorum:
		return commands.ErrSyntax
	case err != nil:
		return err
	case !c.batch.confirm().Current() && !withoutQuorum:
		return commands.ErrClusterDown
	}
	c.endBackup()
	r, w := io.Pipe()
	go func() { w.CloseWithError(cluster.Backup(w)) }()
	c.backup = r
	c.out.OK()
	return nil
}

func (c *conn) endBackup() {
	if c.backup != nil {
		c.backup.Close()
		c.backup = nil
	}
}

func readBackup(c *conn, _ [][]byte) (err error) {
	source := c.backup
	if source == nil {
		return commands.Error("ERR BACKUP READ without BACKUP BEGIN")
	}
	var chunk []byte
	c.await(func(ctx context.Context) {
		defer context.AfterFunc(ctx, func() { source.Close() })()
		chunk, err = io.ReadAll(io.LimitReader(source, backupChunk))
	})
	switch {
	case err != nil:
		c.endBackup()
		return fmt.Errorf("ERR the backup failed: %w", err)
	case len(chunk) == 0:
		c.endBackup()
		c.out.Null()
	default:
		c.out.Bulk(chunk)
	}
	return nil
}

// shutdown has nothing to save: every acknowledged write is in the log.
func shutdown(c *conn, args [][]byte) error {
	for _, arg := range args[1:] {
		switch strings.ToLower(string(arg)) {
		case "nosave", "now", "force":
		case "save":
			if _, err := c.srv.cluster(); err != nil {
				return err
			}
		case "abort":
			return commands.Error("ERR No shutdown in progress.")
		default:
			return commands.ErrSyntax
		}
	}
	if c.srv.config.Stop == nil {
		return commands.Error("ERR this server is part of another program, which alone can stop it")
	}
	c.srv.log.Info("a client sent SHUTDOWN", "addr", c.socket.RemoteAddr())
	c.closing = true
	c.srv.config.Stop()
	return nil
}
