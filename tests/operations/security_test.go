package operations

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestThePasswordCoversEveryPortAndCommand(t *testing.T) {
	c := startCluster(t)
	follower := c.Followers()[0]
	for addr, commands := range map[string][][]any{
		follower.Addr:         {{"SET", "k", "v"}, {"SUBSCRIBE", "c"}, {"RAFT", "MEMBERS"}, {"RAFT", "TRANSFER"}, {"BACKUP", "BEGIN"}, {"SHUTDOWN"}},
		follower.SentinelAddr: {{"INFO"}, {"SUBSCRIBE", "+switch-master"}, {"SENTINEL", "MASTERS"}, {"SENTINEL", "FAILOVER", "mymaster"}},
	} {
		conn := harness.Dial(t, addr)
		require.ErrorContains(t, conn.Do("AUTH", "wrong").Err(), "WRONGPASS")
		for _, command := range commands {
			require.ErrorContains(t, conn.Do(command...).Err(), "NOAUTH", command)
		}
	}
	follower.Dial().Expect("OK", "SET", "k", "v", "NX")
	refused(t, "needs a password", "cluster", "status", "--addr", follower.Addr)
	refused(t, "WRONGPASS", "cluster", "status", "--addr", follower.Addr, "--password", "wrong")
}

func TestSecretsComeFromFilesAndGoNowhere(t *testing.T) {
	t.Parallel()
	passwordFile, secretFile := harness.WriteFile(t, password+"\n"), harness.WriteFile(t, harness.Secret+"\r\n")
	c := harness.NewCluster(t, harness.Options{Flags: []string{"--password-file", passwordFile}})
	for _, n := range c.Nodes {
		n.Password = password
	}
	// One node has the secret from a file, and must agree with the two that have it from a flag.
	n := c.Nodes[0]
	i := slices.Index(n.Args, "--secret")
	n.Args[i], n.Args[i+1] = "--secret-file", secretFile
	c.Start()

	conn, backup := n.Dial(), filepath.Join(t.TempDir(), "backup")
	conn.Do("HELLO", 3, "AUTH", "default", password)
	conn.Expect("OK", "SET", "k", "v")
	var seen strings.Builder
	seen.WriteString(succeed(t, "backup", backup, "--addr", n.Addr, "--password-file", passwordFile))
	for _, command := range [][]any{{"INFO", "everything"}, {"CONFIG", "GET", "*"}, {"CLIENT", "LIST"}, {"RAFT", "MEMBERS"}} {
		seen.WriteString(conn.Do(command...).Raw)
	}
	for _, n := range c.Nodes {
		n.Terminate()
		seen.WriteString(n.Log())
	}
	for _, root := range []string{n.Dir, backup} {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			seen.Write(content)
			return err
		}))
	}
	require.NotContains(t, seen.String(), password)
	require.NotContains(t, seen.String(), harness.Secret)
}

func TestClientTLS(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	n := harness.NewNode(t, harness.Options{Password: password, Flags: cert.Flags()})
	n.Start()
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: "mymaster", SentinelAddrs: []string{n.SentinelAddr}, Password: password, SentinelPassword: password,
		TLSConfig: cert.Client,
	})
	defer client.Close()
	harness.Eventually(t, "a write over TLS", func() error { return client.Set(t.Context(), "k", "v", 0).Err() })

	// A push interrupts the connection's read, which TLS must survive.
	subscription := client.Subscribe(t.Context(), "news")
	defer subscription.Close()
	_, err := subscription.ReceiveTimeout(t.Context(), harness.Patience)
	require.NoError(t, err)
	for _, text := range []string{"one", "two"} {
		require.NoError(t, client.Publish(t.Context(), "news", text).Err())
		message, err := subscription.ReceiveTimeout(t.Context(), harness.Patience)
		require.NoError(t, err)
		require.Equal(t, text, message.(*redis.Message).Payload)
	}

	for _, server := range []*harness.Server{n.Server, sentinel(n)} {
		_, err := server.Ask("PING")
		require.Error(t, err, "%s answers without TLS", server.Addr)
	}
	refused(t, "certificate", at(n, "cluster", "status", "--tls")...)
	file := filepath.Join(t.TempDir(), "backup")
	succeed(t, at(n, "backup", file, "--tls-ca", cert.File)...)
	restore(t, file).Dial().Expect("v", "GET", "k")
}
