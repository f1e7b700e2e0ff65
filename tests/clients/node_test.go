//go:build external

package clients_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

func TestNode(t *testing.T) {
	t.Parallel()
	source := clients.NodeSource(t)
	installed := clients.NodeInstall(t, clients.NodePack(t, source))
	parts := map[string]func(*testing.T){
		"lint":  func(t *testing.T) { nodeLint(t, source, installed) },
		"traps": func(t *testing.T) { nodeTraps(t, installed) },
		"from a clone": func(t *testing.T) {
			herdOnly(t, clients.NodeApps(clients.NodeInstall(t, clients.NodeSource(t)))[0])
		},
	}
	for _, app := range clients.NodeApps(installed) {
		parts[app.Name] = func(t *testing.T) { conform(t, app) }
	}
	runParts(t, parts)
}

// nodeLint also checks the installed declarations, as ES modules and CommonJS see them.
func nodeLint(t *testing.T, source, installed string) {
	// TypeScript 7 takes a fifth of the time. The package itself is on 6, which eslint needs.
	tsc := filepath.Join(harness.ToolsDir(t), "node/node_modules/.bin/tsc")
	for _, dir := range []string{source, installed} {
		shell := harness.Shell{Dir: dir}
		shell.Run(t, tsc, "--noEmit")
		shell.Run(t, filepath.Join(source, "node_modules/.bin/eslint"), "--max-warnings=0", ".")
	}
}

// nodeTraps includes switching back to Keyv's own store.
func nodeTraps(t *testing.T, installed string) {
	shell := harness.Shell{Dir: installed, Env: trapServers(t)}
	assert.Regexp(t, `# pass \d\d`, shell.Run(t, "node", "--test-reporter=tap", "traps.test.mjs"))
	assert.Equal(t, "first\n", shell.Run(t, "node", "nest.cjs"))
}

// trapServers starts a node and a Redis, and returns the variables that name them.
func trapServers(t *testing.T) []string {
	return []string{
		"CORRAL_URL=redis://" + harness.StartNode(t, harness.Options{Memory: true}).Addr,
		"REDIS_URL=redis://" + harness.StartRedis(t, harness.Redis8).Addr,
	}
}

func runParts(t *testing.T, parts map[string]func(*testing.T)) {
	for name, part := range parts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(t)
		})
	}
}
