package server

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/corral-cache/corral/commands"
)

const (
	errNoSuchMaster = commands.Error("ERR No such master with that name")
	// Not a null, which go-redis would hand to its caller as a cache miss.
	errNoMaster = commands.Error("IDONTKNOW this node is without quorum; ask another")
)

// ServeSentinel answers as a Redis Sentinel that watches the cluster under the given
// name, until Shutdown. All that it says comes from this node's own view.
func (s *Server) ServeSentinel(ln net.Listener, name string) {
	sen := &sentinel{srv: s, name: name, addr: ln.Addr().String()}
	sen.port = newPort(nil, []localFamily{
		{"connection", handshakeCommands()},
		{"connection", clientCommands()},
		{"connection", trackingCommands()},
		{"pubsub", subscribeCommands()},
		{"server", introspectionCommands()},
		{"sentinel", sen.commands()},
	})
	sen.announce()
	go sen.watch()
	s.serve(ln, sen.port)
}

func (sen *sentinel) commands() []local {
	named := func(run func(*conn, sentinelView) error) func(*conn, [][]byte) error {
		return func(c *conn, args [][]byte) error {
			if string(args[2]) != sen.name {
				return errNoSuchMaster
			}
			return run(c, sen.view())
		}
	}
	return []local{
		declare("ping", "", 1, 0, sentinelPing, "Returns PONG."),
		declare("role", "", 1, 0, sen.role, "Says that this is a Sentinel."),
		declare("info", "[section [section ...]]", -1, 0, sen.info, "Describes this Sentinel."),
		declare("sentinel|get-master-addr-by-name", "name", 3, 0, sen.masterAddr, "Returns the leader's host and port."),
		declare("sentinel|masters", "", 2, 0, sen.masters, "Lists the leader, if this node has quorum."),
		declare("sentinel|master", "name", 3, 0, named(describeMaster), "Describes the leader."),
		declare("sentinel|replicas", "name", 3, 0, named(describeReplicas), "Describes the followers."),
		declare("sentinel|slaves", "name", 3, 0, named(describeReplicas), "Is SENTINEL REPLICAS."),
		declare("sentinel|sentinels", "name", 3, 0, named(describeSentinels), "Describes the other members' Sentinel ports."),
		declare("sentinel|ckquorum", "name", 3, 0, named(checkQuorum), "Says whether this node has quorum."),
		declare("sentinel|failover", "name", 3, 0, named(failOver), "Hands the leadership to the most current follower."),
		declare("sentinel|myid", "", 2, 0, sen.myID, "Returns this member's id."),
	}
}

func sentinelPing(c *conn, _ [][]byte) error {
	c.out.Simple("PONG")
	return nil
}

func (sen *sentinel) role(c *conn, _ [][]byte) error {
	c.out.Array(2)
	c.out.Text("sentinel")
	c.out.Texts(sen.name)
	return nil
}

func (sen *sentinel) myID(c *conn, _ [][]byte) error {
	c.out.Text(sen.view().Self().ID)
	return nil
}

func (sen *sentinel) info(c *conn, args [][]byte) error {
	v := sen.view()
	_, port := splitAddr(sen.addr)
	c.writeInfo(args, []infoSection{
		{"Server", func(add infoFunc) {
			add("redis_version", redisVersion)
			add("corral_version", sen.srv.config.Version)
			add("redis_mode", "sentinel")
			add("run_id", v.Self().ID)
			add("tcp_port", port)
		}},
		{"Sentinel", func(add infoFunc) {
			add("sentinel_masters", 1)
			add("sentinel_tilt", 0)
			add("master0", fmt.Sprintf("name=%s,status=%s,address=%s,slaves=%d,sentinels=%d",
				v.name, either(v.hasMaster(), "ok", "odown"), v.master.Addr, len(v.replicas()), len(v.sentinels())+1))
		}},
	})
	return nil
}

func (sen *sentinel) masterAddr(c *conn, args [][]byte) error {
	switch v := sen.view(); {
	case string(args[2]) != sen.name:
		c.out.NullArray()
	case !v.hasMaster():
		return errNoMaster
	default:
		c.out.Texts(hostAndPort(v.master.Addr))
	}
	return nil
}

func hostAndPort(addr string) (host, port string) {
	host, number := splitAddr(addr)
	return host, strconv.Itoa(number)
}

func (sen *sentinel) masters(c *conn, _ [][]byte) error {
	v := sen.view()
	if !v.hasMaster() {
		c.out.Array(0)
		return nil
	}
	c.out.Array(1)
	return describeMaster(c, v)
}

// instance writes a record. Some clients read its first five fields by position.
func (c *conn) instance(name, addr, role string, m commands.Member, more ...string) {
	host, port := hostAndPort(addr)
	fields := []string{"name", name, "ip", host, "port", port, "runid", m.ID, "flags", either(m.DownFor > 0, "s_down,"+role+",disconnected", role)}
	if m.DownFor > 0 {
		fields = append(fields, "s-down-time", fmt.Sprint(m.DownFor.Milliseconds()))
	}
	c.record(append(fields, more...)...)
}

func describeMaster(c *conn, v sentinelView) error {
	if !v.hasMaster() {
		return errNoMaster
	}
	c.instance(v.name, v.master.Addr, "master", v.master, "role-reported", "master", "config-epoch", fmt.Sprint(v.Term),
		"num-slaves", fmt.Sprint(len(v.replicas())), "num-other-sentinels", fmt.Sprint(len(v.sentinels())), "quorum", fmt.Sprint(v.majority()))
	return nil
}

func describeReplicas(c *conn, v sentinelView) error {
	host, port := hostAndPort(v.master.Addr)
	replicas := v.replicas()
	c.out.Array(len(replicas))
	for _, m := range replicas {
		c.instance(m.Addr, m.Addr, "slave", m, "role-reported", "slave",
			"master-link-status", either(v.hasMaster() && m.Voter && m.DownFor == 0, "ok", "err"), "master-host", host, "master-port", port,
			"slave-priority", either(m.Voter, "100", "0"), "slave-repl-offset", fmt.Sprint(m.Match))
	}
	return nil
}

func describeSentinels(c *conn, v sentinelView) error {
	others := v.sentinels()
	c.out.Array(len(others))
	for _, m := range others {
		c.instance(m.ID, m.SentinelAddr, "sentinel", m)
	}
	return nil
}

func checkQuorum(c *conn, v sentinelView) error {
	if !v.Quorum {
		return fmt.Errorf("NOQUORUM this node cannot reach %d voters", v.majority())
	}
	c.out.Simple(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", len(followers(v.Status))+1))
	return nil
}

func failOver(c *conn, v sentinelView) error {
	if len(followers(v.Status)) == 0 {
		return commands.Error("NOGOODSLAVE No suitable replica to promote")
	}
	return c.operate(func(ctx context.Context, cluster Cluster) error { return cluster.Transfer(ctx, "") })
}
