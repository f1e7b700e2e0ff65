//go:build external

package interop

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestOtherLanguages(t *testing.T) {
	shell := harness.Shell{Dir: harness.Workspace(t, "tests/interop/clients")}
	// Each program takes the port, and prints "passed" at its end.
	program := func(args ...string) check {
		return func(t *testing.T, node *harness.Node) {
			require.Contains(t, shell.Run(t, slices.Concat(args, []string{harness.Port(node.Addr)})...), "passed")
		}
	}
	python := harness.Tool(t, "django", "python")
	runEverywhere(t, map[string]check{
		"redis-py":   program(python, "redis_py.py"),
		"Django":     program(python, "django_cache.py"),
		"ioredis":    program("node", "ioredis.mjs"),
		"node-redis": program("node", "node-redis.mjs"),
		"phpredis":   program("php", "-d", "zend.assertions=1", "phpredis.php"),
		"Laravel":    program("php", "-d", "zend.assertions=1", "laravel.php"),
		"Rails":      program("ruby", "rails_cache.rb"),
	})
}

func TestClientProgramsPassTheirLinters(t *testing.T) {
	t.Parallel()
	shell := harness.Shell{Dir: harness.Workspace(t, "tests/interop/clients")}
	for _, linter := range [][]string{
		{harness.Tool(t, "python", "ruff"), "check", "--line-length=120", "redis_py.py", "django_cache.py", "django_eviction.py"},
		{harness.Tool(t, "python", "mypy"), "--strict", "--ignore-missing-imports", "redis_py.py", "django_cache.py", "django_eviction.py"},
		{"node_modules/.bin/eslint", "--max-warnings=0", "."},
		{"node_modules/.bin/tsc"},
		{"phpcs", "--standard=PSR12", "phpredis.php", "laravel.php"},
		{"rubocop", "--cache=false", "--config=rubocop.yml", "rails_cache.rb"},
	} {
		t.Run(filepath.Base(linter[0]), func(t *testing.T) { shell.Run(t, linter...) })
	}
}
