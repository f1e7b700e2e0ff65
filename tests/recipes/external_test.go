//go:build external

package recipes_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// workspace puts the recipes, their drivers and Node's libraries in one folder.
func workspace(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.Root(t), "docs/examples/recipes"))))
	require.NoError(t, os.CopyFS(dir, os.DirFS("drivers")))
	require.NoError(t, os.Symlink(filepath.Join(harness.ToolsDir(t), "node/node_modules"), filepath.Join(dir, "node_modules")))
	return dir
}

func execute(t *testing.T, dir string, args ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(harness.Tool(t, harness.Redis7, "redis-cli"))+":"+os.Getenv("PATH"))
	stdout, err := cmd.Output()
	assert.NoError(t, err, "%s\n%s%s", args, stdout, &stderr)
	return string(stdout)
}

// program runs a driver, which takes PORT ORIGIN KEY TIMEOUT CALLERS and prints
// the outcomes. Callers are spread over processes, perProcess to each.
func program(dir string, perProcess int, driver ...string) recipe {
	return func(t *testing.T, c call) []string {
		outputs := make([]string, (c.callers+perProcess-1)/perProcess)
		var wg sync.WaitGroup
		for i := range outputs {
			callers := min(perProcess, c.callers-i*perProcess)
			args := []string{harness.Port(c.node.Addr), c.origin, c.key, fmt.Sprint(c.timeout.Seconds()), fmt.Sprint(callers)}
			wg.Go(func() { outputs[i] = execute(t, dir, slices.Concat(driver, args)...) })
		}
		wg.Wait()
		return strings.Split(strings.TrimSuffix(strings.Join(outputs, ""), "\n"), "\n")
	}
}

func TestRecipes(t *testing.T) {
	dir, python := workspace(t), harness.Tool(t, "python", "python")
	for name, r := range map[string]recipe{
		"redis-py":                  program(dir, 6, python, "driver.py", "bytes"),
		"redis-py decode_responses": program(dir, 6, python, "driver.py", "decode"),
		"ioredis":                   program(dir, 6, "node", "driver.mjs", "ioredis"),
		"node-redis":                program(dir, 6, "node", "driver.mjs", "node-redis"),
		"phpredis":                  program(dir, 1, "php", "driver.php"),
		"ruby":                      program(dir, 6, "ruby", "driver.rb"),
		"shell":                     program(dir, 1, "bash", "driver.sh"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runSuite(t, r)
		})
	}
}

func TestLintersAndTypeCheckers(t *testing.T) {
	dir := workspace(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS("../operations/clients")))
	rbs, err := filepath.Glob("/usr/bin/rbs*") // Debian adds Ruby's version to the name
	require.NoError(t, err)
	require.NotEmpty(t, rbs, "Ruby's rbs is missing")
	for _, check := range [][]string{
		{harness.Tool(t, "python", "ruff"), "check", "--line-length=120", "fetch.py", "driver.py", "follow.py"},
		{harness.Tool(t, "python", "mypy"), "--strict", "fetch.py", "driver.py", "follow.py"},
		{"node_modules/.bin/eslint", "--max-warnings=0", "."},
		{"node_modules/.bin/tsc"},
		{"phpcs", "--standard=PSR12", "--exclude=PSR1.Files.SideEffects", "fetch.php", "driver.php"},
		{"rubocop", "--cache=false", "--config=rubocop.yml", "fetch.rb", "driver.rb"},
		{rbs[0], "-I", "fetch.rbs", "validate", "--silent"},
		{"checkstyle", "-c", "/google_checks.xml", "java", "Driver.java"},
	} {
		t.Run(filepath.Base(check[0]), func(t *testing.T) {
			t.Parallel()
			assert.NotContains(t, execute(t, dir, check...), "[WARN]") // checkstyle exits with 0 on warnings
		})
	}
}

// Neither Jedis nor Spring can be installed from Debian. This runs the Java loop
// over a bare socket, with and without the script that Spring sends.
func TestJavaLoop(t *testing.T) {
	dir := workspace(t)
	execute(t, dir, "javac", "-Xlint:all", "-Werror", "-d", ".", "java/Corral.java", "Driver.java")
	source, err := os.ReadFile(filepath.Join(dir, "java/SpringCorral.java"))
	require.NoError(t, err)
	spring := regexp.MustCompile(`SCRIPT =\s*"(.*)";`).FindStringSubmatch(string(source))[1]
	for name, script := range map[string]string{"direct": "", "through EVAL": spring} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runSuite(t, program(dir, 6, "java", "-XX:TieredStopAtLevel=1", "-cp", ".", "Driver", script))
		})
	}
}

// Any user of the machine can read a program's arguments.
func TestTheShellRecipeKeepsThePasswordOutOfArguments(t *testing.T) {
	dir, node := workspace(t), harness.StartNode(t, harness.Options{Memory: true, Password: `se@cret\n:%`})
	const spy = `timeout() { echo "$*" >>arguments && command timeout "$@"; }; export -f timeout; bash fetch.sh k 60 printf v`
	for _, user := range []string{"", "default:"} {
		url := "CORRAL_URL=redis://" + user + `se%40cret\n%3A%25@` + node.Addr
		require.Equal(t, "v", execute(t, dir, "env", url, "bash", "-c", spy))
	}
	arguments := execute(t, dir, "cat", "arguments")
	require.Contains(t, arguments, "redis-cli")
	require.NotContains(t, arguments, "cret")
}
