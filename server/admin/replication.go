package admin

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
)

// ReplicationCommands present the cluster in the terms of Redis's replication.
var ReplicationCommands = []local.Command[*Client]{
	local.Declare("role", "", 1, 0, role, "Says whether this node leads, and names the others."),
	local.Declare("wait", "replicas timeout", 3, 0, waitForReplicas, "Returns how many followers hold the writes so far."),
	local.Declare("readonly", "", 1, 0, setReadOnly(true), "Lets the connection read a node that may be behind, or without quorum."),
	local.Declare("readwrite", "", 1, 0, setReadOnly(false), "Makes the connection's reads linearizable again."),
	local.Declare("cluster", "[arg [arg ...]]", -1, 0, local.Refusal[*Client]("ERR This instance has cluster support disabled"), "Fails: Corral does not speak the Redis Cluster protocol."),
	local.Declare("debug|digest", "", 2, commands.NoMulti, digest, "Hashes this node's state; nodes that are level agree."),
}

// SplitAddr returns "" and 0 for an address that is malformed.
func SplitAddr(addr string) (host string, port int) {
	host, text, _ := net.SplitHostPort(addr)
	port, _ = strconv.Atoi(text)
	return host, port
}

// Leads reports whether the node may call itself master.
func Leads(status commands.Status) bool { return status.Quorum && status.Self().Leader }

// Followers returns the members that the leader can reach.
func Followers(status commands.Status) (up []commands.Member) {
	for _, m := range status.Members {
		if !m.Leader && m.DownFor == 0 {
			up = append(up, m)
		}
	}
	return up
}

func role(c *Client, _ [][]byte) error {
	status := c.node.Backend.Status()
	if Leads(status) {
		c.Out.Array(3)
		c.Out.Text("master")
		c.Out.Int(int64(status.Applied))
		up := Followers(status)
		c.Out.Array(len(up))
		for _, m := range up {
			host, port := SplitAddr(m.Addr)
			c.Out.Texts(host, strconv.Itoa(port), strconv.FormatUint(m.Match, 10))
		}
		return nil
	}
	host, port, linked := leaderLink(status)
	c.Out.Array(5)
	c.Out.Text("slave")
	c.Out.Text(host)
	c.Out.Count(port)
	c.Out.Text(local.Either(linked, "connected", "connect"))
	c.Out.Int(int64(status.Applied))
	return nil
}

func leaderLink(status commands.Status) (host string, port int, linked bool) {
	leader, known := status.Leader()
	if !known || !status.Quorum {
		return "?", 0, false
	}
	host, port = SplitAddr(leader.Addr)
	return host, port, true
}

func (n *Node) infoReplication(add InfoFunc) {
	status := n.Backend.Status()
	var up []commands.Member
	add("role", local.Either(Leads(status), "master", "slave"))
	if Leads(status) {
		up = Followers(status)
	} else {
		host, port, linked := leaderLink(status)
		add("master_host", host)
		add("master_port", port)
		add("master_link_status", local.Either(linked, "up", "down"))
		add("master_sync_in_progress", local.Either(linked && !status.Ready, "1", "0"))
		add("slave_repl_offset", status.Applied)
		add("slave_priority", local.Either(status.Self().Voter, "100", "0"))
		add("slave_read_only", 0)
	}
	add("connected_slaves", len(up))
	for i, m := range up {
		host, port := SplitAddr(m.Addr)
		add(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%d,state=online,offset=%d,lag=0", host, port, m.Match))
	}
	add("master_repl_offset", status.Applied)
}

// maxReplicaWait bounds WAIT.
const maxReplicaWait = time.Minute

func waitForReplicas(c *Client, args [][]byte) error {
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
	count := c.node.Backend.Replicas(c.node.Life, 0)
	if count < int(want) && !c.host.InExec() {
		defer c.host.Untimed()()
		c.host.Await(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, time.Duration(ms)*time.Millisecond)
			defer cancel()
			count = c.node.Backend.Replicas(ctx, int(want))
		})
	}
	c.Out.Count(count)
	return nil
}

func setReadOnly(on bool) func(*Client, [][]byte) error {
	return func(c *Client, _ [][]byte) error {
		c.host.SetReadOnly(on)
		c.Out.OK()
		return nil
	}
}

func digest(c *Client, _ [][]byte) error {
	if !c.host.IsCurrent() {
		return commands.ErrClusterDown
	}
	c.Out.Simple(c.node.Machine.Digest())
	return nil
}
