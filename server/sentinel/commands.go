package sentinel

import (
	"context"
	"fmt"
	"strconv"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/admin"
	"github.com/corral-cache/corral/server/local"
)

const (
	errNoSuchMaster = commands.Error("ERR No such master with that name")
	// Not a null, which go-redis would hand to its caller as a cache miss.
	errNoMaster = commands.Error("IDONTKNOW this node is without quorum; ask another")
)

// Commands returns those that only the Sentinel port has.
func (s *Sentinel) Commands() []local.Command[*admin.Client] {
	named := func(run func(*admin.Client, view) error) func(*admin.Client, [][]byte) error {
		return func(c *admin.Client, args [][]byte) error {
			if string(args[2]) != s.Name {
				return errNoSuchMaster
			}
			return run(c, s.view())
		}
	}
	return []local.Command[*admin.Client]{
		local.Declare("ping", "", 1, 0, ping, "Returns PONG."),
		local.Declare("role", "", 1, 0, s.role, "Says that this is a Sentinel."),
		local.Declare("info", "[section [section ...]]", -1, 0, s.info, "Describes this Sentinel."),
		local.Declare("sentinel|get-master-addr-by-name", "name", 3, 0, s.masterAddr, "Returns the leader's host and port."),
		local.Declare("sentinel|masters", "", 2, 0, s.masters, "Lists the leader, if this node has quorum."),
		local.Declare("sentinel|master", "name", 3, 0, named(describeMaster), "Describes the leader."),
		local.Declare("sentinel|replicas", "name", 3, 0, named(describeReplicas), "Describes the followers."),
		local.Declare("sentinel|slaves", "name", 3, 0, named(describeReplicas), "Is SENTINEL REPLICAS."),
		local.Declare("sentinel|sentinels", "name", 3, 0, named(describeSentinels), "Describes the other members' Sentinel ports."),
		local.Declare("sentinel|ckquorum", "name", 3, 0, named(checkQuorum), "Says whether this node has quorum."),
		local.Declare("sentinel|failover", "name", 3, commands.Audited, named(failOver), "Hands the leadership to the most current follower."),
		local.Declare("sentinel|myid", "", 2, 0, s.myID, "Returns this member's id."),
	}
}

func ping(c *admin.Client, _ [][]byte) error {
	c.Out.Simple("PONG")
	return nil
}

func (s *Sentinel) role(c *admin.Client, _ [][]byte) error {
	c.Out.Array(2)
	c.Out.Text("sentinel")
	c.Out.Texts(s.Name)
	return nil
}

func (s *Sentinel) myID(c *admin.Client, _ [][]byte) error {
	c.Out.Text(s.view().Self().ID)
	return nil
}

func (s *Sentinel) info(c *admin.Client, args [][]byte) error {
	v := s.view()
	_, port := admin.SplitAddr(s.Addr)
	c.WriteInfo(args, []admin.InfoSection{
		{Title: "Server", Write: func(add admin.InfoFunc) {
			add("redis_version", local.RedisVersion)
			add("corral_version", s.Version)
			add("redis_mode", "sentinel")
			add("run_id", v.Self().ID)
			add("tcp_port", port)
		}},
		{Title: "Sentinel", Write: func(add admin.InfoFunc) {
			add("sentinel_masters", 1)
			add("sentinel_tilt", 0)
			add("master0", fmt.Sprintf("name=%s,status=%s,address=%s,slaves=%d,sentinels=%d",
				v.name, local.Either(v.hasMaster(), "ok", "odown"), v.master.Addr, len(v.replicas()), len(v.sentinels())+1))
		}},
	})
	return nil
}

func (s *Sentinel) masterAddr(c *admin.Client, args [][]byte) error {
	switch v := s.view(); {
	case string(args[2]) != s.Name:
		c.Out.NullArray()
	case !v.hasMaster():
		return errNoMaster
	default:
		c.Out.Texts(hostAndPort(v.master.Addr))
	}
	return nil
}

func hostAndPort(addr string) (host, port string) {
	host, number := admin.SplitAddr(addr)
	return host, strconv.Itoa(number)
}

func (s *Sentinel) masters(c *admin.Client, _ [][]byte) error {
	v := s.view()
	if !v.hasMaster() {
		c.Out.Array(0)
		return nil
	}
	c.Out.Array(1)
	return describeMaster(c, v)
}

// writeInstance writes a record. Some clients read its first five fields by position.
func writeInstance(c *admin.Client, name, addr, role string, m commands.Member, more ...string) {
	host, port := hostAndPort(addr)
	fields := []string{"name", name, "ip", host, "port", port, "runid", m.ID, "flags", local.Either(m.DownFor > 0, "s_down,"+role+",disconnected", role)}
	if m.DownFor > 0 {
		fields = append(fields, "s-down-time", fmt.Sprint(m.DownFor.Milliseconds()))
	}
	local.WriteRecord(c.Out, append(fields, more...)...)
}

func describeMaster(c *admin.Client, v view) error {
	if !v.hasMaster() {
		return errNoMaster
	}
	writeInstance(c, v.name, v.master.Addr, "master", v.master, "role-reported", "master", "config-epoch", fmt.Sprint(v.Term),
		"num-slaves", fmt.Sprint(len(v.replicas())), "num-other-sentinels", fmt.Sprint(len(v.sentinels())), "quorum", fmt.Sprint(v.majority()))
	return nil
}

func describeReplicas(c *admin.Client, v view) error {
	host, port := hostAndPort(v.master.Addr)
	replicas := v.replicas()
	c.Out.Array(len(replicas))
	for _, m := range replicas {
		writeInstance(c, m.Addr, m.Addr, "slave", m, "role-reported", "slave",
			"master-link-status", local.Either(v.hasMaster() && m.Voter && m.DownFor == 0, "ok", "err"), "master-host", host, "master-port", port,
			"slave-priority", local.Either(m.Voter, "100", "0"), "slave-repl-offset", fmt.Sprint(m.Match))
	}
	return nil
}

func describeSentinels(c *admin.Client, v view) error {
	others := v.sentinels()
	c.Out.Array(len(others))
	for _, m := range others {
		writeInstance(c, m.ID, m.SentinelAddr, "sentinel", m)
	}
	return nil
}

func checkQuorum(c *admin.Client, v view) error {
	if !v.Quorum {
		return fmt.Errorf("NOQUORUM this node cannot reach %d voters", v.majority())
	}
	c.Out.Simple(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", len(admin.Followers(v.Status))+1))
	return nil
}

func failOver(c *admin.Client, v view) error {
	if len(admin.Followers(v.Status)) == 0 {
		return commands.Error("NOGOODSLAVE No suitable replica to promote")
	}
	return c.Operate(func(ctx context.Context, cluster admin.Cluster) error { return cluster.Transfer(ctx, "") })
}
