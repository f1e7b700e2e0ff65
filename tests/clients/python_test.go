//go:build external

package clients_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

func TestPython(t *testing.T) {
	t.Parallel()
	wheel := clients.PythonWheel(t)
	newest := clients.PythonInstall(t, clients.PythonTools, wheel)
	apps := clients.PythonApps(t, newest)
	parts := map[string]func(*testing.T){
		"lint":            pythonLint,
		"from a git URL":  pythonFromGit,
		"traps":           func(t *testing.T) { pythonTraps(t, newest) },
		"traps on an LTS": func(t *testing.T) { pythonTraps(t, clients.PythonInstall(t, "django", wheel)) },
		"other servers":   func(t *testing.T) { pythonOnOtherServers(t, apps[0]) },
	}
	for _, app := range apps {
		parts[app.Name] = func(t *testing.T) { conform(t, app) }
	}
	for name, part := range parts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(t)
		})
	}
}

func pythonLint(t *testing.T) {
	shell := harness.Shell{Dir: filepath.Join(harness.Root(t), "client/python")}
	ruff := harness.Tool(t, "python", "ruff")
	const apps = "../../tests/clients/apps/python"
	shell.Run(t, ruff, "check", "--no-cache", ".", apps)
	shell.Run(t, ruff, "format", "--no-cache", "--check", "src", "tests", apps)
	shell.Run(t, harness.Tool(t, "python", "mypy"), "--strict", "--cache-dir", os.DevNull,
		"--python-executable", harness.Tool(t, clients.PythonTools, "python"))
}

// The repository is made here, so that it has the tree's changes whether or not they are committed.
func pythonFromGit(t *testing.T) {
	shell := harness.Shell{Dir: t.TempDir()}
	const folder = "client/python"
	require.NoError(t, os.CopyFS(filepath.Join(shell.Dir, folder), os.DirFS(filepath.Join(harness.Root(t), folder))))
	shell.Run(t, "git", "init")
	shell.Run(t, "git", "add", ".")
	shell.Run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "test")
	python := clients.PythonInstall(t, clients.PythonTools, "git+file://"+shell.Dir+"#subdirectory="+folder)
	herdOnly(t, clients.PythonApps(t, python)[0])
}

// pythonTraps runs the package's own tests on the installed package. They include switching back to Django's store.
func pythonTraps(t *testing.T, python string) {
	node := harness.StartNode(t, harness.Options{Memory: true})
	shell := harness.Shell{Dir: harness.Workspace(t, "client/python/tests"), Env: []string{"CORRAL_ADDR=" + node.Addr}}
	assert.Regexp(t, `Ran \d\d+ tests`, shell.Run(t, python, "-m", "unittest"))
}

func pythonOnOtherServers(t *testing.T, app clients.App) {
	trial := newSuite(t, app).newTrial(t)
	trial.serve("v")
	trial.request.Config = clients.Config{Name: "Redis", Addr: harness.StartRedis(t, harness.Redis8).Addr}
	assert.Contains(t, trial.fetchOn(0), "must be Corral")

	node := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--sentinel-name", "other"}})
	trial.request.Config = clients.Config{Name: "another master", Sentinels: []string{node.SentinelAddr}}
	assert.Contains(t, trial.fetchOn(0), "no master named 'mymaster'")

	users := harness.WriteFile(t, "user default on nopass ~* &* +@all\nuser shop on >secret ~shop:* +@all -@dangerous\n")
	node = harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--aclfile", users}})
	trial.request.Config = clients.Config{Name: "limited user", Username: "shop", Password: "secret", Prefix: "shop"}
	trial.reach(node)
	trial.lateTags()
}
