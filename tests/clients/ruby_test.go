//go:build external

package clients_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

const rubyApps = "tests/clients/apps/ruby"

func TestRuby(t *testing.T) {
	t.Parallel()
	app := clients.Ruby(t)[0]
	runParts(t, map[string]func(*testing.T){
		"rails":          func(t *testing.T) { conform(t, app) },
		"traps":          func(t *testing.T) { rubyTraps(t, app) },
		"lint":           rubyLint,
		"from a git URL": rubyFromGit,
	})
}

// rubyTraps includes switching back to Rails's own store.
func rubyTraps(t *testing.T, app clients.App) {
	shell := harness.Shell{Dir: harness.Workspace(t, rubyApps), Env: append(trapServers(t), app.Env...)}
	assert.Regexp(t, `\d\d runs.* 0 skips`, shell.Run(t, "ruby", "traps_test.rb"))
}

func rubyLint(t *testing.T) {
	shell := harness.Shell{Dir: harness.Root(t)}
	shell.Run(t, "rubocop", "--cache=false", "client/ruby", rubyApps)
	shell.Run(t, rubyProgram("rbs", "rbs", "-I", "client/ruby/sig", "validate", "--silent")...)
}

func rubyFromGit(t *testing.T) {
	dir := harness.Workspace(t, rubyApps)
	gemfile := filepath.Join(dir, "Gemfile")
	gems := fmt.Sprintf("gem 'railties'\ngem 'webrick'\ngem 'corral-cache', git: 'file://%s', glob: 'client/ruby/*.gemspec'\n",
		clients.Checkout(t, "client/ruby"))
	require.NoError(t, os.WriteFile(gemfile, []byte(gems), 0o600))
	env := []string{"BUNDLE_GEMFILE=" + gemfile, "GEM_HOME=" + t.TempDir(), "BUNDLE_USER_HOME=" + t.TempDir()}
	// This fetches the gem. "install" would also want to fetch some that Debian has already installed.
	harness.Shell{Env: env}.Run(t, rubyProgram("bundler", "bundle", "lock")...)
	herdOnly(t, clients.RailsApp(dir, append(env, "RUBYOPT=-rbundler/setup")))
}

// rubyProgram runs a program that comes with Ruby. Debian has it on the PATH only with Ruby's version in its name.
func rubyProgram(gem, program string, args ...string) []string {
	return append([]string{"ruby", "-e", fmt.Sprintf("load Gem.activate_bin_path(%q, %q)", gem, program), "--"}, args...)
}
