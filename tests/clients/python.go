package clients

import (
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// PythonTools is the folder of tools with the newest Django and redis-py, and the servers.
const PythonTools = "pypackage"

// Python builds the package's wheel, installs it, and returns an application for each of its caches.
func Python(t harness.T) []App {
	t.Helper()
	return PythonApps(t, PythonInstall(t, PythonTools, PythonWheel(t)))
}

// PythonWheel builds the package, and returns the wheel's path.
func PythonWheel(t harness.T) string {
	t.Helper()
	dir := t.TempDir()
	harness.Run(t, harness.Tool(t, PythonTools, "python"), "-m", "pip", "wheel", "--no-index", "--no-build-isolation",
		"--no-deps", "--wheel-dir", dir, filepath.Join(harness.Root(t), "client/python"))
	wheels, err := filepath.Glob(filepath.Join(dir, "corral_cache-*.whl"))
	require.NoError(t, err)
	require.Len(t, wheels, 1)
	return wheels[0]
}

// PythonInstall installs a wheel or a URL into a new environment, and returns its interpreter.
// The environment takes its dependencies from a folder of tools, so that no registry is needed.
func PythonInstall(t harness.T, tools, source string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Run(t, harness.Tool(t, tools, "python"), "-m", "venv", "--without-pip", "--system-site-packages", dir)
	python := filepath.Join(dir, "bin/python")
	harness.Run(t, python, "-m", "pip", "install", "--no-index", "--no-build-isolation", source)
	return python
}

// PythonApps returns the applications, run by an interpreter that has the package.
func PythonApps(t harness.T, python string) []App {
	t.Helper()
	source := harness.Workspace(t, "tests/clients/apps/python")
	// With --preload, gunicorn forks its worker after it has imported the site.
	wsgi := []string{python, "-m", "gunicorn", "--preload", "--threads", "128", "--no-control-socket", "--bind", "127.0.0.1:{port}", "app:application"}
	asgi := []string{python, "-m", "uvicorn", "--no-access-log", "--lifespan", "off", "--port", "{port}", "app:application"}
	app := func(name string, args []string, lacks ...Ability) App {
		return App{Name: name, Args: args, Env: []string{"CACHE_KIND=" + name, "PYTHONPATH=" + source}, Lacks: lacks}
	}
	return []App{
		app("django", wsgi, NativeTags, NativeLock),
		app("django-redis", wsgi, NativeTags),
		app("django-async", asgi, NativeTags, NativeLock, Background),
		app("threads", wsgi, Native, NativeTags, NativeLock),
		app("asyncio", asgi, Native, NativeTags, NativeLock),
	}
}
