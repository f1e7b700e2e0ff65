package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// damages returns what bad media and torn writes can make of a file. Nil is no file.
func damages(whole []byte) map[string][]byte {
	all := map[string][]byte{"removed": nil, "emptied": {}, "cut in half": whole[:len(whole)/2], "a byte short": whole[:len(whole)-1]}
	for _, at := range []int{0, len(whole) / 2, max(len(whole)-20, 0)} {
		flipped := slices.Clone(whole)
		flipped[at] ^= 1
		all[fmt.Sprint("flipped at ", at)] = flipped
	}
	return all
}

// startsOrExits starts a node, and reports whether it came to serve.
func startsOrExits(t *testing.T, n *harness.Node) bool {
	n.Launch()
	harness.Eventually(t, "the node to serve or exit", func() error {
		if _, err := n.Ask("DBSIZE"); n.Running() {
			return err
		}
		return nil
	})
	return n.Running()
}

// A lone node has nobody to copy from, so whatever it lost would show.
func TestANodeWithAnyFileDamagedHasEverythingOrRefusesToStart(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	for round := range 3 { // a start moves the write-ahead log into a table
		n.Restart()
		for range 5 {
			n.Dial().Do("RPUSH", "list", round)
		}
		if round == 0 {
			n.Dial().Expect("OK", "SAVE")
		}
	}
	digest := n.Dial().Do("DEBUG", "DIGEST").Text
	n.Kill()
	sound := t.TempDir()
	require.NoError(t, os.CopyFS(sound, os.DirFS(n.Dir)))

	refusals := 0
	for path, info := range files(sound) {
		if info.IsDir() || info.Size() == 0 {
			continue
		}
		whole, err := os.ReadFile(path)
		require.NoError(t, err)
		path = n.Dir + strings.TrimPrefix(path, sound)
		for how, content := range damages(whole) {
			require.NoError(t, errors.Join(os.RemoveAll(n.Dir), os.CopyFS(n.Dir, os.DirFS(sound)), os.Remove(path)))
			if content != nil {
				require.NoError(t, os.WriteFile(path, content, 0o600))
			}
			before := len(n.Log())
			if startsOrExits(t, n) {
				require.Equal(t, digest, n.Dial().Do("DEBUG", "DIGEST").Text, "%s, %s", path, how)
				n.Kill()
				continue
			}
			refusals++
			require.Equal(t, 1, n.Wait(), "%s, %s", path, how)
			require.Regexp(t, "(?s)corral: .*"+n.Dir+".*move the directory away", n.Log()[before:], "%s, %s", path, how)
		}
	}
	require.Greater(t, refusals, 20)
}
