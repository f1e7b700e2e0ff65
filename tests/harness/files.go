package harness

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// WriteFile returns the path of a new temporary file.
func WriteFile(t T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Workspace returns a temporary folder for programs in other languages. It holds
// the contents of some folders of the tree, the linters' settings and the Node
// libraries.
func Workspace(t T, folders ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, folder := range append(folders, "tests/harness/testdata/linters") {
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(Root(t), folder))))
	}
	require.NoError(t, os.Symlink(filepath.Join(ToolsDir(t), "node/node_modules"), filepath.Join(dir, "node_modules")))
	return dir
}
