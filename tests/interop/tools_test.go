//go:build external

package interop

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestRedisTools(t *testing.T) {
	runEverywhere(t, map[string]check{"redis-cli": redisCLI, "redis-benchmark": redisBenchmark, "redis_exporter": redisExporter})
}

func tool(t *testing.T, node *harness.Node, name string, args ...string) []string {
	return slices.Concat([]string{harness.Tool(t, harness.Redis7, name), "-p", harness.Port(node.Addr)}, args)
}

func redisCLI(t *testing.T, node *harness.Node) {
	cli := func(stdin string, args ...string) string {
		return harness.Shell{Stdin: stdin}.Run(t, tool(t, node, "redis-cli", args...)...)
	}
	var commands []byte
	for i := range 1000 {
		commands = harness.AppendCommand(commands, "SET", fmt.Sprint("key:", i), "v")
		commands = harness.AppendCommand(commands, "RPUSH", "queue", i)
	}
	for _, command := range [][]any{{"HSET", "h", "a", 1}, {"SADD", "s", "a"}, {"ZADD", "z", 1, "a"}, {"BF.ADD", "f", "a"}} {
		commands = harness.AppendCommand(commands, command...)
	}
	require.Contains(t, cli(string(commands), "--pipe"), "errors: 0, replies: 2004")
	require.Len(t, strings.Fields(cli("", "--scan", "--pattern", "key:*")), 1000)
	require.Regexp(t, `Biggest +list found .*queue.* has 1000 items`, cli("", "--bigkeys"))
	require.Regexp(t, `Biggest +list found .*queue.* has \d+ bytes`, cli("", "--memkeys"))
	require.Contains(t, cli("", "--hotkeys"), "Sampled 1005 keys")

	// --stat runs until it is stopped.
	stat := harness.Spawn(t, append([]string{"stdbuf", "-oL"}, tool(t, node, "redis-cli", "--stat", "-i", "0.05")...)...)
	stat.WaitLog(`(?m)^1005 +[\d.]+[BKMG] +\d+ +0 +\d+`)
}

// These are all of its tests but XADD. It exits with a failure at the first error reply.
func redisBenchmark(t *testing.T, node *harness.Node) {
	tests := "ping,set,get,incr,lpush,rpush,lpop,rpop,sadd,hset,spop,zadd,zpopmin,lrange,mset"
	out := harness.Run(t, tool(t, node, "redis-benchmark", "-t", tests, "-n", "400", "-c", "10", "-P", "4", "-r", "100", "--csv")...)
	require.NotContains(t, out, "WARNING")
	for test := range strings.SplitSeq(tests, ",") {
		require.Contains(t, out, "\n\""+strings.ToUpper(test))
	}
}

func redisExporter(t *testing.T, node *harness.Node) {
	conn, addr := harness.Dial(t, node.Addr), harness.FreeAddr(t)
	conn.Expect("OK", "SET", "k", "v", "EX", 600)
	conn.Expect("v", "GET", "k")
	exporter := harness.Spawn(t, harness.Tool(t, "exporter", "prometheus-redis-exporter"), "-redis.addr", node.Addr, "-web.listen-address", addr)
	var metrics []byte
	exporter.Await("a scrape", func() error {
		response, err := http.Get("http://" + addr + "/metrics")
		if err == nil {
			defer response.Body.Close()
			metrics, err = io.ReadAll(response.Body)
		}
		return err
	})
	for _, want := range []string{
		`redis_up 1`, `redis_exporter_last_scrape_error\{err=""\} 0`, `redis_db_keys\{db="db0"\} 1`, `redis_db_keys_expiring\{db="db0"\} 1`,
		`redis_keyspace_hits_total [1-9]`, `redis_expired_keys_total \d`, `redis_evicted_keys_total \d`, `redis_commands_total\{cmd="get"\} [1-9]`,
		`redis_memory_used_bytes [1-9]`, `redis_connected_clients [1-9]`, `redis_config_maxmemory [1-9]`, `redis_slowlog_length \d`,
	} {
		require.Regexp(t, "(?m)^"+want, string(metrics))
	}
	require.NotContains(t, exporter.Log(), "level=error")
}
