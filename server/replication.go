package server

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/corral-cache/corral/commands"
)

func replicationCommands() []local {
	return []local{
		declare("role", "", 1, 0, role, "Says whether this node leads, and names the others."),
		declare("wait", "replicas timeout", 3, 0, waitForReplicas, "Returns how many followers hold the writes so far."),
		declare("readonly", "", 1, 0, setReadOnly(true), "Lets the connection read a node that may be behind, or without quorum."),
		declare("readwrite", "", 1, 0, setReadOnly(false), "Makes the connection's reads linearizable again."),
		declare("cluster", "[arg [arg ...]]", -1, 0, clusterDisabled, "Fails: Corral does not speak the Redis Cluster protocol."),
		declare("debug|digest", "", 2, commands.NoMulti, digest, "Hashes this node's state; nodes that are level agree."),
	}
}

func splitAddr(addr string) (host string, port int) {
	host, text, _ := net.SplitHostPort(addr)
	port, _ = strconv.Atoi(text)
	return host, port
}

// leads reports whether the node may call itself master.
func leads(status commands.Status) bool { return status.Quorum && status.Self().Leader }

// followers returns the members that the leader can reach.
func followers(status commands.Status) (up []commands.Member) {
	for _, m := range status.Members {
		if !m.Leader && m.DownFor == 0 {
			up = append(up, m)
		}
	}
	return up
}

func role(c *conn, _ [][]byte) error {
	status := c.srv.backend.Status()
	if leads(status) {
		c.out.Array(3)
		c.out.Text("master")
		c.out.Int(int64(status.Applied))
		up := followers(status)
		c.out.Array(len(up))
		for _, m := range up {
			host, port := splitAddr(m.Addr)
			c.out.Texts(host, strconv.Itoa(port), strconv.FormatUint(m.Match, 10))
		}
		return nil
	}
	host, port, linked := leaderLink(status)
	c.out.Array(5)
	c.out.Text("slave")
	c.out.Text(host)
	c.out.Count(port)
	c.out.Text(either(linked, "connected", "connect"))
	c.out.Int(int64(status.Applied))
	return nil
}

func leaderLink(status commands.Status) (host string, port int, linked bool) {
	leader, known := status.Leader()
	if !known || !status.Quorum {
		return "?", 0, false
	}
	host, port = splitAddr(leader.Addr)
	return host, port, true
}

func either(yes bool, then, otherwise string) string {
	if yes {
		return then
	}
	return otherwise
}

func (s *Server) infoReplication(add infoFunc) {
	status := s.backend.Status()
	var up []commands.Member
	if add("role", either(leads(status), "master", "slave")); leads(status) {
		up = followers(status)
	} else {
		host, port, linked := leaderLink(status)
		add("master_host", host)
		add("master_port", port)
		add("master_link_status", either(linked, "up", "down"))
		add("master_sync_in_progress", either(linked && !status.Ready, "1", "0"))
		add("slave_repl_offset", status.Applied)
		add("slave_priority", either(status.Self().Voter, "100", "0"))
		add("slave_read_only", 0)
	}
	add("connected_slaves", len(up))
	for i, m := range up {
		host, port := splitAddr(m.Addr)
		add(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%d,state=online,offset=%d,lag=0", host, port, m.Match))
	}
	add("master_repl_offset", status.Applied)
}

// maxReplicaWait bounds WAIT.
const maxReplicaWait = time.Minute

func waitForReplicas(c *conn, args [][]byte) error {
	want, err := commands.ParseInt(args[1])
	if err != nil {
		return err
	}
	ms, err := commands.ParseInt(args[2])
	switch {
	case err != nil:
		return commands.Error("ERR timeout is not an integer or out of range")
	case ms < 0:
		return commands.Error("ERR timeout is negative")
	case ms == 0 || ms > maxReplicaWait.Milliseconds():
		ms = maxReplicaWait.Milliseconds()
	}
	count := c.srv.backend.Replicas(c.srv.life, 0)
	if count < int(want) && !c.tx.running {
		defer c.untimed()()
		c.await(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, time.Duration(ms)*time.Millisecond)
			defer cancel()
			count = c.srv.backend.Replicas(ctx, int(want))
		})
	}
	c.out.Count(count)
	return nil
}

func setReadOnly(on bool) func(*conn, [][]byte) error {
	return func(c *conn, _ [][]byte) error {
		c.readOnly = on
		c.out.OK()
		return nil
	}
}

func clusterDisabled(*conn, [][]byte) error {
	return commands.Error("ERR This instance has cluster support disabled")
}

func digest(c *conn, _ [][]byte) error {
	if !c.batch.confirm().Current() {
		return commands.ErrClusterDown
	}
	c.out.Simple(c.srv.machine.Digest())
	return nil
}
