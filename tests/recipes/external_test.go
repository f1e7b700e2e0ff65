//go:build external

package recipes_test

import (
	"fmt"
	"os"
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
func workspace(t *testing.T, more ...string) harness.Shell {
	return harness.Shell{
		Dir: harness.Workspace(t, append(more, "docs/examples/recipes", "tests/recipes/drivers")...),
		Env: []string{"PATH=" + filepath.Dir(harness.Tool(t, harness.Redis7, "redis-cli")) + ":" + os.Getenv("PATH")},
	}
}

// program runs a driver, which takes PORT ORIGIN KEY TIMEOUT CALLERS and prints
// the outcomes. Callers are spread over processes, perProcess to each.
func program(shell harness.Shell, perProcess int, driver ...string) recipe {
	return func(t *testing.T, c call) []string {
		outputs := make([]string, (c.callers+perProcess-1)/perProcess)
		var wg sync.WaitGroup
		for i := range outputs {
			callers := min(perProcess, c.callers-i*perProcess)
			args := []string{harness.Port(c.node.Addr), c.origin, c.key, fmt.Sprint(c.timeout.Seconds()), fmt.Sprint(callers)}
			wg.Go(func() {
				stdout, _, err := shell.Try(slices.Concat(driver, args)...)
				assert.NoError(t, err)
				outputs[i] = stdout
			})
		}
		wg.Wait()
		return strings.Split(strings.TrimSuffix(strings.Join(outputs, ""), "\n"), "\n")
	}
}

func TestRecipes(t *testing.T) {
	shell, python := workspace(t), harness.Tool(t, "python", "python")
	for name, r := range map[string]recipe{
		"redis-py":                  program(shell, 6, python, "driver.py", "bytes"),
		"redis-py decode_responses": program(shell, 6, python, "driver.py", "decode"),
		"ioredis":                   program(shell, 6, "node", "driver.mjs", "ioredis"),
		"node-redis":                program(shell, 6, "node", "driver.mjs", "node-redis"),
		"phpredis":                  program(shell, 1, "php", "driver.php"),
		"ruby":                      program(shell, 6, "ruby", "driver.rb"),
		"shell":                     program(shell, 1, "bash", "driver.sh"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runSuite(t, r)
		})
	}
}

// A client's own commands, such as DEL, carry its prefix, so a recipe's must too.
func TestTenantsWithAKeyPrefixShareNothing(t *testing.T) {
	shell := workspace(t)
	for name, driver := range map[string][]string{
		"ioredis":         {"node", "driver.mjs", "ioredis"},
		"node-redis":      {"node", "driver.mjs", "node-redis"},
		"phpredis":        {"php", "driver.php"},
		"redis-namespace": {"ruby", "driver.rb"},
	} {
		t.Run(name, func(t *testing.T) {
			node := harness.StartNode(t, harness.Options{Memory: true})
			for _, tenant := range []string{"acme", "globex"} {
				asTenant := program(shell, 1, append([]string{"env", "TENANT=" + tenant}, driver...)...)
				c := call{node: node, key: "user:1", timeout: harness.Patience}
				visit := &trial{T: t, call: c, recipe: asTenant, conn: node.Dial()}
				visit.serve(reply(200, tenant))
				visit.expect(1, value(tenant))
				visit.conn.Expect(tenant, "GET", tenant+":user:1")
			}
			node.Dial().Expect("2", "DBSIZE")
		})
	}
}

func TestLintersAndTypeCheckers(t *testing.T) {
	shell := workspace(t, "tests/operations/clients")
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
			assert.NotContains(t, shell.Run(t, check...), "[WARN]") // checkstyle exits with 0 on warnings
		})
	}
}

// Neither Jedis nor Spring can be installed from Debian. This runs the Java loop
// over a bare socket, with and without the script that Spring sends.
func TestJavaLoop(t *testing.T) {
	shell := workspace(t)
	shell.Run(t, "javac", "-Xlint:all", "-Werror", "-d", ".", "java/Corral.java", "Driver.java")
	source, err := os.ReadFile(filepath.Join(shell.Dir, "java/SpringCorral.java"))
	require.NoError(t, err)
	spring := regexp.MustCompile(`SCRIPT =\s*"(.*)";`).FindStringSubmatch(string(source))[1]
	for name, script := range map[string]string{"direct": "", "through EVAL": spring} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runSuite(t, program(shell, 6, "java", "-XX:TieredStopAtLevel=1", "-cp", ".", "Driver", script))
		})
	}
}

// Any user of the machine can read a program's arguments.
func TestTheShellRecipeKeepsThePasswordOutOfArguments(t *testing.T) {
	shell, node := workspace(t), harness.StartNode(t, harness.Options{Memory: true, Password: `se@cret\n:%`})
	const spy = `timeout() { echo "$*" >>arguments && command timeout "$@"; }; export -f timeout; bash fetch.sh k 60 printf v`
	for _, user := range []string{"", "default:"} {
		url := "CORRAL_URL=redis://" + user + `se%40cret\n%3A%25@` + node.Addr
		require.Equal(t, "v", shell.Run(t, "env", url, "bash", "-c", spy))
	}
	arguments := shell.Run(t, "cat", "arguments")
	require.Contains(t, arguments, "redis-cli")
	require.NotContains(t, arguments, "cret")
}
