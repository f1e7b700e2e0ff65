//go:build external

// Package install gets Corral in each of the ways that the manual gives, and uses
// it away from the checkout. The ways that go through git see the last commit.
package install

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const module = "github.com/corral-cache/corral"

func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// tryOut runs the demo and a cluster of three.
func tryOut(t *testing.T, corral string) {
	require.Regexp(t, `GETORLOCK +1 `, run(t, t.TempDir(), nil, corral, "demo"))

	local := harness.Spawn(t, corral, "cluster", "local", "--port", "0", "--dir", t.TempDir())
	var nodes [][]string
	local.Await("three nodes", func() error {
		if nodes = regexp.MustCompile(`clients (\S+:\d+)`).FindAllStringSubmatch(local.Log(), -1); len(nodes) != 3 {
			return fmt.Errorf("%d are named", len(nodes))
		}
		return nil
	})
	harness.Dial(t, nodes[0][1]).Expect("OK", "SET", "k", "v")
	harness.Dial(t, nodes[2][1]).Expect("v", "GET", "k")
	local.Terminate()
}

func TestGoInstallFromALocalGitURL(t *testing.T) {
	root, bin := harness.Root(t), t.TempDir()
	commit := run(t, root, nil, "git", "rev-parse", "HEAD")
	run(t, bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/corral@"+commit)
	corral := filepath.Join(bin, "corral")
	require.Contains(t, run(t, bin, nil, corral, "--version"), commit[:12])
	tryOut(t, corral)
}

func TestTheReleaseArchive(t *testing.T) {
	out := t.TempDir()
	name := "corral-v9.9.9-" + runtime.GOOS + "-" + runtime.GOARCH
	run(t, harness.Root(t), nil, ".ci/release", "v9.9.9", out, runtime.GOOS+"/"+runtime.GOARCH)
	require.Equal(t, name+".tar.gz: OK", run(t, out, nil, "shasum", "--check", "SHA256SUMS"))
	run(t, out, nil, "tar", "-xzf", name+".tar.gz")
	corral := filepath.Join(out, name, "corral")
	require.Equal(t, "corral v9.9.9", run(t, out, nil, corral, "--version"))

	unit, err := os.ReadFile(filepath.Join(out, name, "corral.service"))
	require.NoError(t, err)
	unit = bytes.ReplaceAll(unit, []byte("/usr/local/bin/corral"), []byte(corral))
	require.NoError(t, os.WriteFile(filepath.Join(out, "corral.service"), unit, 0o644))
	require.NotContains(t, run(t, out, nil, "systemd-analyze", "verify", "./corral.service"), "corral.service")
	tryOut(t, corral)
}

const program = `package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/client"
)

func main() {
	cache, err := client.New(redis.NewClient(&redis.Options{Addr: os.Args[1]}), client.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(cache.Fetch(context.Background(), "k", time.Minute, func(context.Context) (string, error) { return "loaded", nil }))
}
`

func TestAnotherModuleUsesTheClient(t *testing.T) {
	dir, node := t.TempDir(), harness.StartNode(t, harness.Options{Memory: true})
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
	run(t, dir, nil, "go", "mod", "init", "example.com/shop")
	run(t, dir, nil, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+harness.Root(t))
	run(t, dir, nil, "go", "mod", "tidy")
	require.Equal(t, "loaded <nil>", run(t, dir, nil, "go", "run", ".", node.Addr))
	node.Dial().Expect("loaded", "GET", "k")
}
