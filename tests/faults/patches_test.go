package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A patch replaces text that a source file holds exactly once. It reaches only the
// tests' own build, through go build's overlay, and may use package rig.
type patch struct{ file, old, new string }

// hooks give the tests a node's wall clock, and put a proxy on each of its dials. They also
// make a leader's batches so small that it has several entries on their way, as with large values.
func hooks() []patch {
	return []patch{
		{"commands/machine/clock.go", "at.UnixMicro()", "rig.Skew(at).UnixMicro()"},
		{"raftstore/peer/handshake.go", `"tcp", ours.Wants.Addr)`, `"tcp", rig.Route(ours.Wants.Addr))`},
		{"raftstore/writes/outbox.go", "entry.MaxSize - 8<<10", "rig.LeadersBatch"},
	}
}

// One build holds every planted bug, each behind its own switch, since a link
// takes longer than it does to catch one.
var rigged struct {
	sync.Once
	path string
	err  error
}

func riggedBinary(t *testing.T) string {
	root, dir := harness.Root(t), t.TempDir()
	rigged.Do(func() {
		patches := hooks()
		for _, bug := range append(plantedBugs(), miscount()) {
			patches = append(patches, bug.patches()...)
		}
		var overlay string
		if overlay, rigged.err = writeOverlay(root, dir, patches); rigged.err == nil {
			rigged.path, rigged.err = harness.Build("corral-rigged", "-overlay", overlay)
		}
	})
	require.NoError(t, rigged.err)
	return rigged.path
}

func writeOverlay(root, dir string, patches []patch) (string, error) {
	copies := map[string]string{}
	for _, p := range patches {
		source := filepath.Join(root, p.file)
		from, patched := copies[source]
		if !patched {
			from, copies[source] = source, filepath.Join(dir, fmt.Sprint(len(copies), ".go"))
		}
		text, err := os.ReadFile(from)
		if err != nil {
			return "", err
		}
		edited, err := p.apply(string(text))
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(copies[source], []byte(edited), 0o600); err != nil {
			return "", err
		}
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": copies})
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o600)
}

func (p patch) apply(text string) (string, error) {
	if n := strings.Count(text, p.old); n != 1 {
		return "", fmt.Errorf("%s has moved on: it holds %q %d times, not once; update the patch in tests/faults", p.file, p.old, n)
	}
	const rig = `import "github.com/corral-cache/corral/tests/faults/rig"; `
	if !strings.Contains(text, rig) {
		text = strings.Replace(text, "\nimport ", "\n"+rig+"import ", 1)
	}
	return strings.Replace(text, p.old, p.new, 1), nil
}

func TestPatchFailsWhenTheSourceHasMovedOn(t *testing.T) {
	for _, text := range []string{"c", "a a"} {
		_, err := patch{"file.go", "a", "b"}.apply(text)
		require.ErrorContains(t, err, "file.go has moved on")
	}
}
