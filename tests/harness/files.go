package harness

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/frame"
)

// WriteFile returns the path of a new temporary file.
func WriteFile(t T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Manual returns the text of the READMEs and of each page under docs, by its path
// from Root.
func Manual(t T) map[string]string {
	t.Helper()
	tree, pages := os.DirFS(Root(t)), map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/examples/*/*.md", "client/README.md", "client/*/README.md"} {
		names, _ := fs.Glob(tree, pattern) // it fails only on a bad pattern
		for _, name := range names {
			text, err := fs.ReadFile(tree, name)
			require.NoError(t, err)
			pages[name] = string(text)
		}
	}
	require.Contains(t, pages, "README.md")
	return pages
}

// Words splits a command line as redis-cli does, which for plain quoting is also
// as a shell does.
func Words(t T, line string) (words []string) {
	t.Helper()
	split, err := frame.Split([]byte(line), nil)
	require.NoError(t, err, line)
	for _, word := range split {
		words = append(words, string(word))
	}
	return words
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
