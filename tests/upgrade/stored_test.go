//go:build external

package upgrade

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A database is one in which release 0.1.0 has stored every kind of state.
type database struct {
	t      *testing.T
	node   *harness.Node
	number int

	token, build, script string
	keys                 map[string]string // as that release read them back
}

func (d *database) dial() *harness.Conn {
	conn := d.node.Dial()
	conn.Expect("OK", "SELECT", d.number)
	return conn
}

func (d *database) run(conn *harness.Conn, format string, args ...any) harness.Reply {
	var words []any
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		words = append(words, word)
	}
	reply, err := conn.Call(words...)
	require.NoError(d.t, err, format)
	return reply
}

func fill(t *testing.T, n *harness.Node, number int) *database {
	d := &database{t: t, node: n, number: number}
	conn := d.dial()
	var pairs strings.Builder
	for i := range 1000 {
		fmt.Fprint(&pairs, " ", i, " m", i)
	}
	many := pairs.String()
	for _, command := range []string{
		"SET string v", "SET timed v EX 9000", "SET fragments " + strings.Repeat("x", 600_000), "SETBIT bits 99 1",
		"SETLOGICAL logical v 1h STALE 1h", "INCRBYFLOAT float 0.1",
		"HSET hash f v", "SADD integers 2 1", "SADD set a", "ZADD zset 1.5 a", "RPUSH list a b",
		"HSET large:hash" + many, "SADD large:set" + many, "ZADD large:zset" + many, "RPUSH large:list" + many,
		"SPOP large:set 10", "COPY large:zset copy", "EVAL return(redis.call('SET','random',math.random(1e9))) 0",
		"MULTI", "INCR counter", "SPOP large:set", "EXEC",
		"BF.RESERVE filter 0.001 2", "BF.MADD filter 1 2 3 4 5",
		"GUARD.SET p: FILTER filter MATCH [0-9]+ MAXLOADS 2 RATE 9 BREAKER 5 STALE 60 JITTER 5% AUTO",
		"CONFIG SET notify-keyspace-events Kg",
	} {
		d.run(conn, "%s", command)
	}
	grant := func(key string) string {
		return d.run(conn, "GETORLOCK %s LOCK 1h", key).Items[2].String()
	}
	d.token = grant("p:1")
	d.run(conn, "FILLABSENT absent %s 1h", grant("absent"))
	d.run(conn, "FILL p:2 %s filled 1h", grant("p:2"))
	d.build = d.run(conn, "BF.REBUILD BEGIN filter 0.01 10").String()
	d.script = d.run(conn, "SCRIPT LOAD return(%d)", number).Text
	d.keys = d.readKeys(conn)
	require.Greater(t, len(d.keys), 15)
	return d
}

// readKeys returns each key's type, deadline and content.
func (d *database) readKeys(conn *harness.Conn) map[string]string {
	reads := map[string]string{
		"string": "GET %s", "list": "LRANGE %s 0 -1", "zset": "ZRANGE %s 0 -1 WITHSCORES",
		"set": "SORT %s ALPHA", "hash": "HGETALL %s", "MBbloom--": "BF.CARD %s",
	}
	keys := map[string]string{}
	for _, key := range d.run(conn, "KEYS *").Items {
		kind := d.run(conn, "TYPE %s", key.Text).Text
		if kind == "none" {
			continue // it is being loaded
		}
		require.Contains(d.t, reads, kind)
		keys[key.Text] = fmt.Sprint(kind, " ", d.run(conn, "PEXPIRETIME %s", key.Text), " ", d.run(conn, reads[kind], key.Text))
	}
	return keys
}

func (d *database) expect(replies ...string) {
	conn := d.dial()
	for pair := range slices.Chunk(replies, 2) {
		require.Contains(d.t, d.run(conn, "%s", pair[0]).String(), pair[1], "database %d: %s", d.number, pair[0])
	}
}

// checkData looks at what a backup holds too.
func (d *database) checkData() {
	require.Equal(d.t, d.keys, d.readKeys(d.dial()))
	d.expect(
		"PEEK logical", "HIT v", "PEEK absent", "ABSENT", "BF.MEXISTS filter 1 2 3 4 5", "[1 1 1 1 1]",
		"GUARD.LIST", "FILTER filter MATCH '[0-9]+' MAXLOADS 2 RATE 9 BREAKER 5 STALE 1m JITTER 5% AUTO",
		"EVALSHA "+d.script+" 0", fmt.Sprint(d.number), "CONFIG GET notify-keyspace-events", "gK",
	)
}

// checkWork finishes the load and the rebuild that were under way.
func (d *database) checkWork() {
	d.expect(
		"GETORLOCK p:1", "RETRY", "GETORLOCK p:6", "ABSENT", "FILL p:1 "+d.token+" v 60", "1",
		"BF.REBUILD ADD filter "+d.build+" 9", "1",
	)
}

// startFilled returns a node of 0.1.0 with one database in its snapshot, and one in the
// log after that.
func startFilled(t *testing.T) (*harness.Node, []*database) {
	n := harness.StartNode(t, harness.Options{Program: harness.FirstRelease(t)})
	inSnapshot := fill(t, n, 0)
	n.Dial().Expect("OK", "SAVE")
	return n, []*database{inSnapshot, fill(t, n, 1)}
}

func TestADirectoryOpensWhole(t *testing.T) {
	for name, stop := range map[string]func(*harness.Node){"kill -9": (*harness.Node).Kill, "SIGTERM": (*harness.Node).Terminate} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, databases := startFilled(t)
			stop(n)
			n.SwitchTo(harness.Binary(t))
			require.Equal(t, "2", n.Info("rules"))
			for _, d := range databases {
				d.checkData()
			}
			n.Restart() // its log is now under both rules
			for _, d := range databases {
				d.checkData()
				d.checkWork()
			}
			n.Terminate()
			requireClosedToFirstRelease(t, n)
		})
	}
}

func requireClosedToFirstRelease(t *testing.T, n *harness.Node) {
	n.Args[0] = harness.FirstRelease(t)
	n.Launch()
	require.Equal(t, 1, n.Wait())
	require.Contains(t, n.Log(), "node.json has format 2")
	require.NotContains(t, n.Log(), "damaged")
}

// restore makes a backup of a node with one build, and starts another build on it.
func restore(t *testing.T, from *harness.Node, program string) *harness.Node {
	file := filepath.Join(t.TempDir(), "backup")
	harness.Run(t, from.Args[0], "backup", file, "--addr", from.Addr)
	n := harness.NewNode(t, harness.Options{})
	harness.Run(t, program, "restore", file, "--dir", n.Dir)
	n.SwitchTo(program)
	return n
}

func TestABackupOpensWhole(t *testing.T) {
	t.Parallel()
	old, databases := startFilled(t)
	n := restore(t, old, harness.Binary(t))
	require.Equal(t, "2", n.Info("rules"))
	for _, d := range databases {
		d.node = n
		d.checkData()
		d.expect("GETORLOCK p:1", "LOAD")
	}
}
