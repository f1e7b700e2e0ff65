//go:build external

// Package install gets Corral in each of the ways that the manual gives, and uses
// it away from the checkout. The ways that go through git see the last commit.
package install

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const module = "github.com/corral-cache/corral"

// tryOut runs the demo and a cluster of three.
func tryOut(t *testing.T, corral string) {
	require.Regexp(t, `GETORLOCK +1 `, harness.Shell{Dir: t.TempDir()}.Run(t, corral, "demo"))

	local := harness.Spawn(t, corral, "cluster", "local", "--port", "0", "--dir", t.TempDir())
	nodes := local.WaitLog("(?s)" + strings.Repeat(`clients (\S+:\d+)\s.*?`, 3))
	harness.Dial(t, nodes[0]).Expect("OK", "SET", "k", "v")
	harness.Dial(t, nodes[2]).Expect("v", "GET", "k")
	local.Terminate()
}

func TestGoInstallFromALocalGitURL(t *testing.T) {
	root, bin := harness.Root(t), t.TempDir()
	commit := strings.TrimSpace(harness.Run(t, "git", "rev-parse", "HEAD"))
	harness.Shell{Dir: bin, Env: []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}}.Run(t, "go", "install", module+"/cmd/corral@"+commit)
	corral := filepath.Join(bin, "corral")
	require.Contains(t, harness.Shell{Dir: bin}.Run(t, corral, "--version"), commit[:12])
	tryOut(t, corral)
}

func TestTheReleaseArchive(t *testing.T) {
	out := t.TempDir()
	shell := harness.Shell{Dir: out}
	name := "corral-v9.9.9-" + runtime.GOOS + "-" + runtime.GOARCH
	harness.Shell{Dir: harness.Root(t)}.Run(t, ".ci/release", "v9.9.9", out, runtime.GOOS+"/"+runtime.GOARCH)
	require.Equal(t, name+".tar.gz: OK\n", shell.Run(t, "shasum", "--check", "SHA256SUMS"))
	shell.Run(t, "tar", "-xzf", name+".tar.gz")
	corral := filepath.Join(out, name, "corral")
	require.Equal(t, "corral v9.9.9\n", shell.Run(t, corral, "--version"))

	unit, err := os.ReadFile(filepath.Join(out, name, "corral.service"))
	require.NoError(t, err)
	unit = bytes.ReplaceAll(unit, []byte("/usr/local/bin/corral"), []byte(corral))
	require.NoError(t, os.WriteFile(filepath.Join(out, "corral.service"), unit, 0o644))
	require.NotContains(t, shell.Run(t, "systemd-analyze", "verify", "./corral.service"), "corral.service")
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
	shell := harness.Shell{Dir: dir}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
	shell.Run(t, "go", "mod", "init", "example.com/shop")
	shell.Run(t, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+harness.Root(t))
	shell.Run(t, "go", "mod", "tidy")
	require.Equal(t, "loaded <nil>\n", shell.Run(t, "go", "run", ".", node.Addr))
	node.Dial().Expect("loaded", "GET", "k")
}
