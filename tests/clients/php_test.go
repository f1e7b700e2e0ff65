//go:build external

package clients_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

func TestPHP(t *testing.T) {
	t.Parallel()
	// The whole suite takes some 60 processes, so it covers each framework and each client once.
	wholeSuite := map[string]bool{"laravel-phpredis": true, "symfony-predis": true}
	for _, app := range clients.PHP(t) {
		t.Run(app.Name, func(t *testing.T) {
			t.Parallel()
			cases := suiteCases{
				"framework": (*trial).phpTraps, "exit": (*trial).phpExit, "fatal error": (*trial).phpFatalError,
				"deferred refresh": (*trial).phpDeferredRefresh, "origin breaker": (*trial).phpOriginBreaker,
				"limited user": (*trial).phpLimitedUser, "not Corral": (*trial).phpNotCorral,
			}
			if wholeSuite[app.Name] {
				defer conform(t, app)
			} else {
				cases["secure"] = (*trial).secure
				cases["frozen leader"] = (*trial).frozenLeader
			}
			newSuite(t, app).stage(t, cases)
		})
	}
}

func TestPHPFromAClone(t *testing.T) {
	t.Parallel()
	origin := harness.Shell{Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(filepath.Join(origin.Dir, "client/php"), os.DirFS(filepath.Join(harness.Root(t), "client/php"))))
	origin.Run(t, "git", "init")
	origin.Run(t, "git", "add", ".")
	origin.Run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add the package")
	clone := t.TempDir()
	harness.Run(t, "git", "clone", "file://"+origin.Dir, clone)
	apps := clients.InstallPHP(t, `{"type": "path", "url": "`+clone+`/client/php", "options": {"symlink": false}}`)
	herdOnly(t, apps[2])
}

func TestPHPIsLinted(t *testing.T) {
	t.Parallel()
	root := harness.Shell{Dir: harness.Root(t), Env: []string{"COMPOSER_HOME=" + t.TempDir(), "COMPOSER_ALLOW_SUPERUSER=1"}}
	root.Run(t, "phpcs", "--standard=PSR12", "client/php", "tests/clients/apps/php")
	// A package that is installed from a path needs its version in the manifest.
	root.Run(t, "composer", "validate", "--strict", "--no-check-version", "client/php/composer.json")
}

// phpTraps runs LaravelTraps or SymfonyTraps, inside the application.
func (t *trial) phpTraps() {
	t.request.Op = "traps"
	answer := t.app.Do(t.request)
	require.Zero(t, answer.Error)
	require.NotEmpty(t, answer.Values)
	for name := range answer.Values {
		assert.Equal(t, "ok", answer.Outcome(name), name)
	}
}

// phpEndLoader ends a request inside its loader, whose lock would outlast the test.
func (t *trial) phpEndLoader(how string) {
	t.request.Config.LoadTimeoutMS = 600_000
	t.throw(how)
	t.app.Do(t.request)
	require.Equal(t, 1, t.origin.Queries())
	t.serve("v")
	t.until("the lock to be given back", func() bool { return t.fetchOn(0) == "v" })
}

// phpAlone gives the trial a node whose counters no other case moves.
func (t *trial) phpAlone(options harness.Options) {
	options.Memory = true
	t.node = harness.StartNode(t, options)
	t.request.Config.Addr = t.node.Addr
}

func (t *trial) phpExit() {
	t.phpAlone(harness.Options{})
	t.phpEndLoader("exit")
	assert.Contains(t, t.ask("INFO", "everything").Text, "loads_failed:0")
}

func (t *trial) phpFatalError() {
	t.phpAlone(harness.Options{})
	t.phpEndLoader("fatal")
	assert.Contains(t, t.ask("INFO", "everything").Text, "loads_failed:1")
}

func (t *trial) phpDeferredRefresh() {
	t.request.Stale = 600
	t.request.Extra = map[string]any{"defer": true}
	t.serve("old")
	t.expect("old")
	name := t.stored()
	t.ask("INVALIDATE", name)
	open := t.serveLater("new")
	t.expect("old")
	t.awaitQuery()
	open()
	t.until("the refresh to be stored", func() bool { return t.ask("PEEK", name).Items[0].Text == "HIT" })
	t.expectCached("new")
}

// phpOriginBreaker checks that failures add up, although nothing in memory outlives a request.
func (t *trial) phpOriginBreaker() {
	t.request.Config.Addr = harness.FreeAddr(t)
	var kind atomic.Value
	t.answerWith(func(keys []string) clients.Row {
		row := clients.Found(keys, "v")
		row.Throw, row.Text = kind.Load().(string), "secret"
		return row
	})
	kind.Store("ordinary")
	for range 7 {
		t.expect("ordinary: secret")
	}
	kind.Store("failure")
	for range 5 {
		t.expect("failure: secret")
	}
	t.until("the breaker to open", func() bool { return strings.HasPrefix(t.fetchOn(0), "origin_down") })
	kind.Store("")
	t.until("a probe", func() bool { return t.fetchOn(0) == "v" })
	t.expect("v")
}

// phpLimitedUser checks the user's name, which both frameworks drop by themselves, and the tags' prefix.
func (t *trial) phpLimitedUser() {
	users := harness.WriteFile(t, "user default on nopass ~* &* +@all\nuser app on >p@s:s ~acme:* +@all -@dangerous\n")
	t.phpAlone(harness.Options{Flags: []string{"--aclfile", users}})
	t.request.Config.Username, t.request.Config.Password, t.request.Config.Prefix = "app", "p@s:s", "acme:"
	t.request.Tags = []string{"shoes"}
	t.serve("old")
	t.expect("old")
	t.expectCached("old")
	t.change("delete_tags", "shoes")
	t.serve("new")
	t.expect("new")
	t.request.Config.Password = "wrong"
	assert.Contains(t, t.fetchOn(0), "WRONGPASS")
}

func (t *trial) phpNotCorral() {
	t.request.Config.Addr = harness.StartRedis(t, harness.Redis7).Addr
	t.serve("v")
	assert.Contains(t, t.fetchOn(0), "must be Corral 0.2 or later")
}
