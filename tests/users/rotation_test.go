package users

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

func read(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

// A volume is a secret as Kubernetes mounts it. Each file is a link through ..data, which
// is turned to a new folder at each change.
type volume struct {
	t     *testing.T
	dir   string
	files map[string]string
}

func (v *volume) path(name string) string { return filepath.Join(v.dir, name) }

func (v *volume) change(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		v.files[pairs[i]] = pairs[i+1]
	}
	folder := v.t.TempDir()
	for name, text := range v.files {
		rewrite(v.t, filepath.Join(folder, name), text)
		_ = os.Symlink("..data/"+name, v.path(name)) // it is there after the first time
	}
	require.NoError(v.t, os.Symlink(folder, v.path("..new")))
	require.NoError(v.t, os.Rename(v.path("..new"), v.path("..data")))
}

// A login is what a client connects with.
type login struct {
	password string
	tls      *tls.Config
}

func (l login) at(node *harness.Node) *harness.Server {
	return &harness.Server{Process: node.Process, Addr: node.Addr, Password: l.password, TLS: l.tls}
}

// write counts on one lasting connection and on ever new ones, until ctx ends.
func write(ctx context.Context, node *harness.Node, current *atomic.Pointer[login], acknowledged *atomic.Int64) error {
	lasting, err := current.Load().at(node).ConnectWithin(harness.Patience)
	if err != nil {
		return err
	}
	defer lasting.Close()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		_, err := lasting.Call("INCR", "n")
		_, newErr := current.Load().at(node).Call("INCR", "n")
		if err := errors.Join(err, newErr); err != nil {
			return err
		}
		acknowledged.Add(2)
	}
	return nil
}

func TestPasswordCertificateAndSecretChangeUnderTraffic(t *testing.T) {
	t.Parallel()
	const newSecret = "another-secret-of-a-test-cluster"
	oldCert, newCert := harness.NewCertificate(t), harness.NewCertificate(t)
	both := oldCert.Client.Clone()
	both.RootCAs = both.RootCAs.Clone()
	both.RootCAs.AppendCertsFromPEM([]byte(read(t, newCert.File)))
	v := &volume{t, t.TempDir(), map[string]string{}}
	v.change("password", "old\n", "cert", read(t, oldCert.File), "key", read(t, oldCert.KeyFile), "secret", harness.Secret+"\n")
	cluster := harness.NewCluster(t, harness.Options{Flags: []string{"--password-file", v.path("password"), "--tls-cert", v.path("cert"), "--tls-key", v.path("key")}})
	for _, node := range cluster.Nodes {
		node.Args = append(node.Args[:len(node.Args)-2], "--secret-file", v.path("secret"))
		node.Password, node.TLS = "old", both
	}
	cluster.Start()

	var current atomic.Pointer[login]
	var acknowledged atomic.Int64
	var traffic errgroup.Group
	current.Store(&login{"old", both})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for _, node := range cluster.Nodes {
		traffic.Go(func() error { return write(ctx, node, &current, &acknowledged) })
	}
	awaitAll := func(l login, works bool) {
		for _, node := range cluster.Nodes {
			node.Await("the change", func() error {
				if _, err := l.at(node).Ask("PING"); (err == nil) != works {
					return fmt.Errorf("the reply to %s is %w", l.password, err)
				}
				return nil
			})
		}
	}

	v.change("password", "old\nnew\n", "cert", read(t, newCert.File), "key", read(t, newCert.KeyFile), "secret", harness.Secret+"\n"+newSecret+"\n")
	awaitAll(login{"new", newCert.Client}, true)
	current.Store(&login{"new", newCert.Client})
	for _, node := range cluster.Nodes {
		node.WaitLog("reloaded the secret")
	}
	v.change("password", "new\n", "secret", newSecret+"\n")
	for _, node := range cluster.Nodes {
		node.Signal(syscall.SIGHUP)
	}
	awaitAll(login{"old", both}, false)
	stop()
	require.NoError(t, traffic.Wait())
	for _, node := range cluster.Nodes {
		node.Password = "new"
		node.WaitLog(`(?s)reloaded the secret.*reloaded the secret`)
		require.Equal(t, 1, strings.Count(node.Log(), "msg=listening "), "it was started once")
	}
	t.Logf("%d writes", acknowledged.Load())

	// A node that starts now has only ever known the new secret.
	restarted := cluster.Followers()[0]
	restarted.Restart()
	restarted.Dial().Expect(fmt.Sprint(acknowledged.Load()), "GET", "n")
}

func TestAReloadLeavesATLSHandshakeAlone(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	options, _ := withUsers(t, appUser)
	options.Memory, options.Flags = true, append(options.Flags, cert.Flags()...)
	node := harness.NewNode(t, options)
	node.TLS = cert.Client
	node.Start()
	slow := harness.Dial(t, node.Addr)
	node.Dial().Expect("OK", "ACL", "LOAD")
	require.NoError(t, tls.Client(slow.TCPConn, cert.Client).HandshakeContext(t.Context()))
}

func TestBadFilesLeaveTheOldInForce(t *testing.T) {
	t.Parallel()
	cert, other := harness.NewCertificate(t), harness.NewCertificate(t)
	passwords, users, chain := harness.WriteFile(t, password), harness.WriteFile(t, aclText(appUser)), read(t, cert.File)
	node := harness.NewNode(t, harness.Options{Memory: true, Flags: append(cert.Flags(), "--password-file", passwords, "--aclfile", users)})
	node.Password, node.TLS = password, cert.Client
	node.Start()
	node.WaitReady()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: cert.Client, DisableKeepAlives: true}}
	metrics := func() string {
		_, text := get(t, client, "https://"+node.HTTPAddr+"/metrics", "app", password)
		return text
	}
	require.Regexp(t, `corral_certificate_expiry_timestamp_seconds [12]\.\d+e\+09\n(?s:.*)corral_reload_failed 0`, metrics())

	for _, c := range []struct{ file, text, complaint string }{
		{passwords, "", "must hold one line"},
		{users, "user app on >hunter2 +gte\n", `line 1: word 5: there is no command`},
		{users, "", "names no user"},
		{cert.File, read(t, other.File), "does not match"},
		{cert.File, chain + chain[:100], "middle of a PEM block"},
	} {
		good := read(t, c.file)
		rewrite(t, c.file, c.text)
		node.Signal(syscall.SIGHUP)
		node.WaitLog("the old stays in force.*" + c.complaint)
		node.Dial().Expect("OK", "AUTH", "app", password)
		require.Contains(t, metrics(), "corral_reload_failed 1")
		rewrite(t, c.file, good)
	}
	require.NoError(t, os.Remove(users))
	converse(t, node.Dial(), "ACL LOAD", "-ERR open .*; the users stay as they were", "AUTH app "+password, "OK")
	require.NotContains(t, node.Log(), "hunter2")
}

func TestAChangeOfRightsReachesOpenConnections(t *testing.T) {
	t.Parallel()
	const all = " ~* &* +@all"
	node, file := startWith(t, "app"+all, "gone"+all, "off"+all)
	app := func() *harness.Conn { return logIn(t, node.Addr, "app") }
	idle, queuing, kept, lost, popping, monitor, tracker := app(), app(), app(), app(), app(), app(), app()
	gone, off := logIn(t, node.Addr, "gone"), logIn(t, node.Addr, "off")
	converse(t, queuing, "MULTI", "OK", "SET other:k v", "QUEUED")
	converse(t, kept, "SUBSCRIBE own:c", `\[subscribe`)
	converse(t, lost, "SUBSCRIBE other:c", `\[subscribe`)
	converse(t, tracker, "HELLO 3", `\[server`, "CLIENT TRACKING ON BCAST", "OK")
	popping.Send("BLPOP", "other:list", 0)
	node.WaitInfo("blocked_clients", 1)
	monitor.Expect("OK", "MONITOR")

	rewrite(t, file, aclText("app ~own:* &own:* +@all resetpass >changed", "off off"+all))
	admin := node.Dial()
	admin.Expect("OK", "ACL", "LOAD")
	require.Equal(t, "[invalidate nil]", tracker.Next().String())
	converse(t, idle, "SET own:k v", "OK", "GET other:k", noKey)
	converse(t, queuing, "EXEC", "-NOPERM ACLs rules changed")
	for _, conn := range []*harness.Conn{lost, popping, monitor, gone, off} {
		requireClosed(t, conn)
	}
	converse(t, admin, "PUBLISH own:c hello", "1", "EXISTS other:k", "0", "AUTH app "+password, "-WRONGPASS", "AUTH off "+password, "-WRONGPASS")
	require.Equal(t, "[message own:c hello]", kept.Next().String())
}

func TestAFileThatForgetsTheDefaultUserLeavesItOff(t *testing.T) {
	t.Parallel()
	node := harness.NewNode(t, harness.Options{Memory: true, Flags: []string{"--aclfile", harness.WriteFile(t, aclText(appUser))}})
	node.Start()
	converse(t, harness.Dial(t, node.Addr), "PING", "-NOAUTH", "AUTH default x", "-WRONGPASS", "AUTH app "+password, "OK")
}

func TestAUserWithoutAPasswordIsRefusedBeyondLoopback(t *testing.T) {
	t.Parallel()
	const open, complaint = "user scraper on nopass +info\n", "the user scraper has nopass"
	options, file := withUsers(t, appUser)
	options.Memory, options.Flags = true, append(options.Flags, "--http", "0.0.0.0:0")
	node := harness.StartNode(t, options)
	rewrite(t, file, open)
	converse(t, node.Dial(), "ACL LOAD", "-ERR .*"+complaint)
	node.Kill()
	node.Launch()
	require.Equal(t, 1, node.Wait())
	require.Regexp(t, "corral: --http .*"+complaint, node.Log())
}
