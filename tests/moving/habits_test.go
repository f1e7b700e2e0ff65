package moving

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// serve prepares a node that is told its port by the test, and not by --listen.
func serve(t *testing.T, flags ...string) *harness.Process {
	return harness.NewProcess(t, append([]string{harness.Binary(t), "--http", "off", "--sentinel", "off"}, flags...)...)
}

func start(p *harness.Process) *harness.Process {
	p.Launch()
	p.WaitLog("msg=listening ")
	return p
}

func setting(conn *harness.Conn, name string) string {
	return conn.Do("CONFIG", "GET", name).Items[1].Text
}

func TestRedissFlagsStartANode(t *testing.T) {
	t.Parallel()
	addr, socket := harness.FreeAddr(t), filepath.Join(t.TempDir(), "s")
	node := start(serve(t, "--memory", "--port", harness.Port(addr), "--bind", "127.0.0.1", "-::1", "--requirepass", "pw",
		"--maxmemory", "2gb", "--maxmemory-policy", "allkeys-lru", "--unixsocket", socket, "--unixsocketperm", "770"))
	conn := harness.Dial(t, addr)
	require.ErrorContains(t, conn.Do("GET", "k").Err(), "NOAUTH")
	conn.Expect("OK", "AUTH", "pw")
	conn.Expect("OK", "SET", "k", "v")
	require.Equal(t, "2147483648", setting(conn, "maxmemory"))
	require.Equal(t, "allkeys-lfu", setting(conn, "maxmemory-policy"))

	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, Password: "pw"})
	defer client.Close()
	require.Equal(t, "v", client.Get(t.Context(), "k").Val())
	require.Contains(t, client.ClientList(t.Context()).Val(), "addr="+socket+":0")
	info, err := os.Stat(socket)
	require.NoError(t, err)
	require.EqualValues(t, 0o770, info.Mode().Perm())

	node.Kill()
	node.Launch()
	node.Await("the socket that was left is replaced", func() error { return client.Ping(t.Context()).Err() })
	node.Terminate()
	require.NoFileExists(t, socket)
}

func TestASocketHasNoTLSAndReplacesNothingThatIsInUse(t *testing.T) {
	t.Parallel()
	socket, file := filepath.Join(t.TempDir(), "s"), harness.WriteFile(t, "kept")
	start(serve(t, append(harness.NewCertificate(t).Flags(), "--memory", "--listen", "127.0.0.1:0", "--unixsocket", socket)...))
	for _, taken := range []string{socket, file} {
		second := serve(t, "--memory", "--listen", "127.0.0.1:0", "--unixsocket", taken)
		second.Launch()
		fails(t, second, "--unixsocket", "in use")
	}
	require.FileExists(t, file)
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket})
	defer client.Close()
	require.NoError(t, client.Ping(t.Context()).Err())
}

func TestAFileIsOverriddenByVariablesAndFlags(t *testing.T) {
	t.Parallel()
	addr, dir := harness.FreeAddr(t), t.TempDir()
	file := harness.WriteFile(t, "bind 127.0.0.1\nport "+harness.Port(addr)+"\ndir "+dir+`
		requirepass old
		maxmemory 100mb
		maxclients 70
		maxmemory-policy volatile-ttl
		notify-keyspace-events Ex
		slowlog-max-len 7
		hz 10
		user reader on >pw ~* +get`)
	node := serve(t, "--config", file, "--max-clients", "80", "--password-file", harness.WriteFile(t, "new"))
	node.Env = []string{"CORRAL_MAXMEMORY=200m", "CORRAL_EVICT=", "CORRAL_PASSWORD=", "CORRAL_MAX_WAITERS=", "CORRAL_PASWORD=hunter2",
		"CORRAL_PORT=tcp://127.0.0.1:1", "CORRAL_SERVICE_HOST=127.0.0.1", "CORRAL_PEERS_PORT_16379_TCP_PROTO=tcp"}
	start(node)
	conn := harness.Dial(t, addr)
	conn.Expect("OK", "AUTH", "new")
	for name, want := range map[string]string{
		"maxmemory": "200000000", "maxclients": "80", "maxmemory-policy": "volatile-lfu", "slowlog-max-len": "7", "dir": filepath.Join(dir, "corral-data"),
	} {
		awaits(node, conn, "["+name+" "+want+"]", "CONFIG", "GET", name)
	}
	awaits(node, conn, "[notify-keyspace-events xE]", "CONFIG", "GET", "notify-keyspace-events")
	conn.Expect("OK", "AUTH", "reader", "pw")
	require.ErrorContains(t, conn.Do("SET", "k", "v").Err(), "NOPERM")

	require.Contains(t, node.Log(), `ignored=hz overridden="maxmemory password max-clients"`)
	require.Regexp(t, `^corral: warning: CORRAL_PASWORD is not one of .*\ntime=`, node.Log())
	require.NotContains(t, node.Log(), "hunter2")
}

func TestABadFileStartsNoNode(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"port many":                 "--port",
		"maxmemory 12":              "at least 1MB",
		"slowlog-max-len x":         "slowlog-max-len",
		"\nuser app on +nosuch":     "the users of --config: line 2",
		"rename-command CONFIG ''":  "line 1: rename-command cannot be ignored",
		"user a on\naclfile unread": "keep the users in one of them",
	} {
		_, port, _ := net.SplitHostPort(harness.FreeAddr(t))
		if want != "--port" {
			text += "\nport " + port
		}
		node := serve(t, "--memory", "--config", harness.WriteFile(t, text))
		node.Launch()
		fails(t, node, want)
	}
}
