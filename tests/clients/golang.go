package clients

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Go builds the Go application as a module of its own, which depends on this tree as a user's would.
func Go(t harness.T) []App {
	t.Helper()
	const module = "github.com/corral-cache/corral"
	root := harness.Root(t)
	shell := harness.Shell{Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(shell.Dir, os.DirFS(filepath.Join(root, "tests/clients/apps/go"))))
	shell.Run(t, "cp", filepath.Join(root, "go.sum"), ".") // so that the build needs no network
	shell.Run(t, "go", "mod", "init", "example.com/app")
	shell.Run(t, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+root)
	shell.Run(t, "go", "build", "-mod=mod", "-o", "app")
	return []App{{Name: "go", Args: []string{filepath.Join(shell.Dir, "app")}, Lacks: []Ability{Native}}}
}
