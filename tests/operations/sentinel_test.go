package operations

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// sentinel returns a node as seen through its Sentinel port.
func sentinel(n *harness.Node) *harness.Server {
	s := *n.Server
	s.Addr = n.SentinelAddr
	return &s
}

func sentinelAddrs(c *harness.Cluster) (addrs []string) {
	for _, n := range c.Nodes {
		addrs = append(addrs, n.SentinelAddr)
	}
	return addrs
}

func words(addr string) string { return strings.Replace(addr, ":", " ", 1) }

func waitMaster(t *testing.T, asked, master *harness.Node) {
	t.Helper()
	waitReply(t, sentinel(asked), "["+words(master.Addr)+"]", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
}

func TestSentinelDescribesTheCluster(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.Leader(), c.Followers()
	asked := sentinel(followers[0])
	waitReply(t, asked, "num-slaves 2 num-other-sentinels 2 quorum 2", "SENTINEL", "MASTERS")
	conn := asked.Dial()
	conn.Expect("[sentinel [mymaster]]", "ROLE")
	conn.Expect("nil", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "other")
	conn.Expect("-ERR No such master with that name", "SENTINEL", "REPLICAS", "other")
	require.Equal(t, "sentinel", conn.Info("redis_mode"))
	require.Contains(t, conn.Do("SENTINEL", "CKQUORUM", "mymaster").Text, "OK ")
	require.ErrorContains(t, conn.Do("GET", "k").Err(), "unknown command")
	require.ErrorContains(t, leader.Dial().Do("SENTINEL", "MASTERS").Err(), "unknown command")

	require.Contains(t, conn.Do("HELLO", 3).String(), "mode sentinel")
	master := conn.Do("SENTINEL", "MASTER", "mymaster")
	require.EqualValues(t, '%', master.Type)
	id := sentinel(leader).Dial().Do("SENTINEL", "MYID").Text
	require.Contains(t, master.String(), fmt.Sprintf("[name mymaster ip 127.0.0.1 port %s runid %s flags master ", harness.Port(leader.Addr), id))
	require.Contains(t, conn.Do("SENTINEL", "SLAVES", "mymaster").String(), "master-link-status ok master-host 127.0.0.1 master-port "+harness.Port(leader.Addr))
	require.Contains(t, conn.Do("SENTINEL", "SENTINELS", "mymaster").String(), "port "+harness.Port(leader.SentinelAddr))

	followers[1].Kill()
	waitReply(t, asked, "flags s_down,slave,disconnected s-down-time ", "SENTINEL", "REPLICAS", "mymaster")

	followers[0].Kill()
	waitReply(t, sentinel(leader), "-IDONTKNOW", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
	conn = sentinel(leader).Dial()
	conn.Expect("[]", "SENTINEL", "MASTERS")
	require.ErrorContains(t, conn.Do("SENTINEL", "CKQUORUM", "mymaster").Err(), "NOQUORUM")

	// Some libraries try the next Sentinel only if they cannot connect to this one.
	for _, greeting := range [][]any{{"HELLO", 3}, {"CLIENT", "SETINFO", "LIB-NAME", "Lettuce"}} {
		_, err := sentinel(leader).Call(greeting...)
		require.ErrorIs(t, err, io.EOF, greeting)
	}
}

func TestEveryNodeAnnouncesAFailover(t *testing.T) {
	c := startCluster(t)
	old := c.Leader()
	var subscribers []*harness.Conn
	for _, n := range c.Nodes {
		waitMaster(t, n, old)
		conn := sentinel(n).Dial()
		conn.Expect("[psubscribe * 1]", "PSUBSCRIBE", "*")
		subscribers = append(subscribers, conn)
	}
	harness.Eventually(t, "a failover", func() error {
		_, err := sentinel(c.Followers()[0]).Ask("SENTINEL", "FAILOVER", "mymaster")
		return err
	})
	next := c.Leader()
	require.NotEqual(t, old.Addr, next.Addr)
	for _, conn := range subscribers {
		for _, want := range []string{
			fmt.Sprintf("[pmessage * +switch-master mymaster %s %s]", words(old.Addr), words(next.Addr)),
			fmt.Sprintf("[pmessage * +slave slave %s %s @ mymaster %s]", old.Addr, words(old.Addr), words(next.Addr)),
		} {
			for conn.Next().String() != want {
				continue // Next fails the test if it never comes
			}
		}
	}
}

func TestGoClientsFollowAFailover(t *testing.T) {
	c := startCluster(t)
	goRedis := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: "mymaster", SentinelAddrs: sentinelAddrs(c), Password: password, SentinelPassword: password,
	})
	defer goRedis.Close()
	var rueidisClient rueidis.Client
	harness.Eventually(t, "rueidis to connect", func() (err error) {
		rueidisClient, err = rueidis.NewClient(rueidis.ClientOption{
			InitAddress: sentinelAddrs(c), Password: password, Sentinel: rueidis.SentinelOption{MasterSet: "mymaster", Password: password},
		})
		return err
	})
	defer rueidisClient.Close()

	follow := func(writes string) {
		for name, do := range map[string]func(...string) (any, error){
			"go-redis": func(args ...string) (any, error) { return goRedis.Do(t.Context(), anys(args)...).Result() },
			"rueidis": func(args ...string) (any, error) {
				return rueidisClient.Do(t.Context(), rueidisClient.B().Arbitrary(args...).Build()).ToAny()
			},
		} {
			harness.Eventually(t, name+" to reach the leader", func() error {
				info, err := do("INFO", "server")
				if err == nil && !strings.Contains(fmt.Sprint(info), "tcp_port:"+harness.Port(c.Leader().Addr)) {
					err = fmt.Errorf("it talks to %s", info)
				}
				return err
			})
			count, err := do("INCR", name)
			require.NoError(t, err)
			require.Equal(t, writes, fmt.Sprint(count))
		}
	}
	follow("1")
	harness.Eventually(t, "a transfer", func() error {
		_, err := c.Leader().Ask("RAFT", "TRANSFER")
		return err
	})
	follow("2")
	c.Leader().Kill()
	follow("3")
}

func anys(texts []string) (all []any) {
	for _, text := range texts {
		all = append(all, text)
	}
	return all
}

// highAddr returns a free address whose port cannot have 20000 added to it.
func highAddr(t *testing.T) (addr string) {
	harness.Eventually(t, "a free port", func() error {
		addr = fmt.Sprint("127.0.0.1:", 61000+rand.IntN(4000))
		ln, err := net.Listen("tcp", addr)
		if err != nil {
			return err
		}
		return ln.Close()
	})
	return addr
}

func TestSentinelFlags(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--sentinel-name", "cache", "--advertise", "cache.example:7000"}})
	conn := sentinel(n).Dial()
	conn.Expect("[cache.example 7000]", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "cache")
	require.ErrorContains(t, conn.Do("SENTINEL", "FAILOVER", "cache").Err(), "NOGOODSLAVE")
	require.Contains(t, n.Dial().Do("RAFT", "MEMBERS").String(), "sentinel-addr cache.example:"+harness.Port(n.SentinelAddr))

	off := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--sentinel", "off"}})
	_, err := net.Dial("tcp", off.SentinelAddr)
	require.Error(t, err)

	for _, addr := range []string{"127.0.0.1:0", highAddr(t)} {
		free := harness.Spawn(t, harness.Binary(t), "--memory", "--listen", addr, "--http", "off")
		harness.Dial(t, free.WaitLog(`answering as Sentinel" addr=(\S+)`)[0]).Expect("[sentinel [mymaster]]", "ROLE")
	}

	serve := []string{"--memory", "--listen", "127.0.0.1:0", "--sentinel"}
	refused(t, "already in use", append(serve, n.SentinelAddr)...)
	refused(t, "set --password", append(serve, "0.0.0.0:0")...)
}
