package clients

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Checkout returns a new git repository that holds one folder of the tree, at the same path.
// It has the changes that are not committed yet, and nothing that git ignores.
func Checkout(t harness.T, folder string) string {
	t.Helper()
	root, dir := harness.Root(t), t.TempDir()
	files := harness.Shell{Dir: root}.Run(t, "git", "ls-files", "--cached", "--others", "--exclude-standard", folder)
	for file := range strings.FieldsSeq(files) {
		text, err := os.ReadFile(filepath.Join(root, file))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), text, 0o600))
	}
	shell := harness.Shell{Dir: dir}
	shell.Run(t, "git", "init")
	shell.Run(t, "git", "add", ".")
	shell.Run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "test")
	return dir
}
