//go:build external

package interop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// workspace puts the programs, the linters' settings and Node's libraries in one folder.
func workspace(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("clients")))
	for _, settings := range []string{"eslint.config.mjs", "rubocop.yml"} {
		content, err := os.ReadFile(filepath.Join("../recipes/drivers", settings))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, settings), content, 0o644))
	}
	require.NoError(t, os.Symlink(filepath.Join(harness.ToolsDir(t), "node/node_modules"), filepath.Join(dir, "node_modules")))
	return dir
}

// execute runs a program, which must succeed, and returns its output.
func execute(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", args, out)
	return string(out)
}

func TestOtherLanguages(t *testing.T) {
	dir := workspace(t)
	// Each program takes the port, and prints "passed" at its end.
	program := func(args ...string) check {
		return func(t *testing.T, node *harness.Node) {
			require.Contains(t, execute(t, dir, "", slices.Concat(args, []string{harness.Port(node.Addr)})...), "passed")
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
	dir := workspace(t)
	for _, linter := range [][]string{
		{harness.Tool(t, "python", "ruff"), "check", "--line-length=120", "redis_py.py", "django_cache.py"},
		{harness.Tool(t, "python", "mypy"), "--strict", "--ignore-missing-imports", "redis_py.py", "django_cache.py"},
		{"node_modules/.bin/eslint", "--max-warnings=0", "."},
		{"node_modules/.bin/tsc"},
		{"phpcs", "--standard=PSR12", "phpredis.php", "laravel.php"},
		{"rubocop", "--cache=false", "--config=rubocop.yml", "rails_cache.rb"},
	} {
		t.Run(filepath.Base(linter[0]), func(t *testing.T) { execute(t, dir, "", linter...) })
	}
}
