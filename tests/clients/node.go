package clients

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Node packs the npm package, installs it, and returns an application for each library that it runs on.
func Node(t harness.T) []App {
	t.Helper()
	return NodeApps(NodeInstall(t, NodePack(t, NodeSource(t))))
}

// NodeSource returns the package's folder in a new clone, with its development tools in reach.
func NodeSource(t harness.T) string {
	t.Helper()
	dir := filepath.Join(Checkout(t, "client/node"), "client/node")
	linkNodeModules(t, dir)
	return dir
}

// NodePack builds the package, and returns the archive's path.
func NodePack(t harness.T, source string) string {
	t.Helper()
	harness.Shell{Dir: source}.Run(t, "npm", "pack", "--offline")
	return filepath.Join(source, "corral-cache-0.2.0.tgz")
}

// NodeInstall installs an archive or a folder into a copy of the applications, and returns that copy.
// The other dependencies are one folder further up, so that no registry is needed.
func NodeInstall(t harness.T, source string) string {
	t.Helper()
	parent := t.TempDir()
	linkNodeModules(t, parent)
	dir := filepath.Join(parent, "app")
	for _, folder := range []string{"tests/clients/apps/node", "tests/harness/testdata/linters"} {
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.Root(t), folder))))
	}
	harness.Run(t, "npm", "install", "--offline", "--no-audit", "--install-links", "--prefix", dir, source)
	return dir
}

// NodeApps returns the applications of an installation.
func NodeApps(dir string) []App {
	app := func(name string, lacks ...Ability) App {
		args := []string{"node", filepath.Join(dir, "app.mjs"), name}
		return App{Name: name, Args: args, Lacks: append(lacks, NativeTags, NativeLock)}
	}
	return []App{app("cache-manager", Batch), app("ioredis", Native), app("node-redis", Native)}
}

func linkNodeModules(t harness.T, dir string) {
	t.Helper()
	modules := filepath.Join(harness.ToolsDir(t), "node-client/node_modules")
	require.NoError(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
}
