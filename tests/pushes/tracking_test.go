package pushes

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A cache is the least that a tracking client does.
type cache struct {
	*harness.Conn
	values map[string]string
}

func track(n *harness.Node) *cache {
	c := &cache{n.Dial(), map[string]string{}}
	c.Do("HELLO", 3)
	c.Expect("OK", "CLIENT", "TRACKING", "ON")
	return c
}

// reply applies pushes until a reply comes.
func (c *cache) reply() harness.Reply {
	for {
		reply := c.Next()
		if reply.Type != '>' {
			return reply
		}
		if reply.Items[1].Null {
			clear(c.values)
		}
		for _, key := range reply.Items[1].Items {
			delete(c.values, key.Text)
		}
	}
}

func (c *cache) read(keys ...string) {
	for _, key := range keys {
		c.Queue("GET", key)
	}
	c.Send("PING")
	for _, key := range keys {
		c.values[key] = c.reply().Text
	}
	c.reply()
}

// settle applies the pushes of every write that has been acknowledged.
func (c *cache) settle() {
	c.Send("DBSIZE")
	c.reply()
}

func TestNoOldValueOutlivesRacingWrites(t *testing.T) {
	c := startCluster(t)
	caches := []*cache{track(c.Nodes[0]), track(c.Nodes[1]), track(c.Nodes[2])}
	writers := []*harness.Conn{c.Nodes[0].Dial(), c.Nodes[1].Dial()}
	random := rand.New(rand.NewPCG(1, 2))
	key := func() string { return fmt.Sprint("k", random.IntN(4)) }
	for round := range 100 {
		for i, conn := range writers {
			value := fmt.Sprint(round, "/", i)
			writes := [][]any{{"SET", key(), value}, {"MSET", key(), value, key(), value}, {"DEL", key()}, {"APPEND", key(), value}, {"FLUSHDB"}}
			conn.Send(writes[random.IntN(len(writes))]...)
		}
		for _, cache := range caches {
			cache.read(key(), key(), key())
		}
		for _, conn := range writers {
			require.NoError(t, conn.Next().Err())
		}
		for _, cache := range caches {
			cache.settle()
			for key, value := range cache.values {
				require.Equal(t, writers[0].Do("GET", key).Text, value, "round %d, key %s", round, key)
			}
		}
	}
}

func TestAFullTableInvalidatesToMakeRoom(t *testing.T) {
	n := startAlone(t)
	c := track(n)
	const keys, keySize = 2500, 32 << 10
	for i := range keys {
		c.read(fmt.Sprintf("%0*d", keySize, i))
	}
	c.settle()
	require.InDelta(t, 64<<20/keySize, len(c.values), 50)
	require.EqualValues(t, len(c.values), n.Count("tracking_total_keys"))
	c.Close()
	n.WaitInfo("tracking_total_keys", 0)
}

func TestEvictionInvalidates(t *testing.T) {
	n := startAlone(t, "--maxmemory", "16MiB", "--evict", "ttl")
	c, writer, value := track(n), n.Dial(), strings.Repeat("v", 64<<10)
	for i := range 1000 {
		key := fmt.Sprint("k", i)
		writer.Expect("OK", "SET", key, value, "EX", 3600)
		c.read(key)
	}
	require.Positive(t, n.Count("evicted_keys"))
	harness.Eventually(t, "only held keys to be cached", func() error {
		c.settle()
		for key, cached := range c.values {
			if cached != "" && writer.Do("EXISTS", key).Int() == 0 {
				return fmt.Errorf("%s is gone, and still cached", key)
			}
		}
		return nil
	})
}

func TestPushesReachAConnectionInWait(t *testing.T) {
	n := startAlone(t)
	c := track(n)
	c.read("k")
	c.Send("WAIT", 1, 0)
	harness.Eventually(t, "the WAIT", func() error {
		if list := n.Dial().Do("CLIENT", "LIST").Text; !strings.Contains(list, "cmd=wait") {
			return fmt.Errorf("the clients are %s", list)
		}
		return nil
	})
	n.Dial().Expect("OK", "SET", "k", "v")
	require.Equal(t, "[invalidate [k]]", c.Next().String())
}

func TestLossOfQuorumClosesThoseWhoRelyOnPushes(t *testing.T) {
	c := startCluster(t)
	n := c.Nodes[0]
	tracking, subscriber, plain := track(n), subscribe(n, "news"), n.Dial()
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	requireClosed(t, tracking.Conn)
	requireClosed(t, subscriber)
	plain.Expect("PONG", "PING")
	require.ErrorContains(t, plain.Do("SUBSCRIBE", "news").Err(), "CLUSTERDOWN")
}

func TestASnapshotInstallClosesThoseWhoRelyOnPushes(t *testing.T) {
	c := startCluster(t)
	lagging := c.Followers()[0]
	lagging.Kill()
	// More entries than fit in the request that the leader may be holding for it.
	for i, conn := 0, c.Leader().Dial(); i < 100; i++ {
		conn.Expect("OK", "SET", "k", i)
	}
	for i := range 3 {
		for _, n := range c.Up() {
			conn := n.Dial()
			conn.Expect("OK", "SET", "k", i)
			conn.Expect("OK", "SAVE")
		}
	}
	// It starts without quorum, so it is not a loss of that which closes the connection.
	for _, n := range c.Up() {
		n.Freeze()
	}
	lagging.Start()
	tracking := track(lagging)
	for _, n := range c.Nodes {
		n.Thaw()
	}
	requireClosed(t, tracking.Conn)
	lagging.WaitReady()
	lagging.Dial().Expect("2", "GET", "k")
}
