// Package golden replays logs that real nodes have written, under each version of the rules,
// and compares the state with the one that those nodes came to. A change that makes this
// test fail would corrupt stored data, or split a cluster that is being upgraded. It must
// apply only under new rules: see the package cachestore/rules.
package golden

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
)

// A recording is a node's whole log, and its state at the end.
type recording struct {
	Entries  [][]byte
	Snapshot []byte
	Commands []string // the names of those that were sent, in lower case
}

func pathOf(version rules.Version, workload string) string {
	return filepath.Join("testdata", fmt.Sprint("rules-", version), workload+".gz")
}

func load(t *testing.T, version rules.Version, workload string) (r recording) {
	file, err := os.Open(pathOf(version, workload))
	require.NoError(t, err)
	defer file.Close()
	content, err := gzip.NewReader(file)
	require.NoError(t, err)
	require.NoError(t, gob.NewDecoder(content).Decode(&r))
	return r
}

func newMachine(t *testing.T) *machine.Machine {
	state := machine.New(machine.Options{Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(state.Close)
	return state
}

// replay applies entries as a node does. Halfway it goes on from a snapshot, as a restart would.
func replay(t *testing.T, entries [][]byte) *machine.Machine {
	state := newMachine(t)
	var fragments entry.Joiner
	for i, data := range entries {
		if i == len(entries)/2 {
			var saved bytes.Buffer
			snapshot := state.Snapshot()
			_, err := snapshot.WriteTo(&saved)
			snapshot.Release()
			require.NoError(t, err)
			require.NoError(t, state.Restore(&saved))
		}
		data, whole := fragments.Add(data)
		if !whole {
			continue
		}
		var e entry.Entry
		require.NoError(t, e.Decode(data))
		var writes []machine.Write
		for _, batch := range e.Batches {
			writes = batch.AppendWrites(writes)
		}
		if e.Member == nil {
			require.NoError(t, state.Apply(e.Stamp, writes))
		}
	}
	return state
}

// measurements returns what a workload has noted in its last database, where a difference
// is easier to place than in a digest.
func measurements(state *machine.Machine) map[string]string {
	all := map[string]string{}
	state.View(func(db *cachestore.Txn) {
		for key, it := range db.In(notesDB).Shuffled() {
			all[string(key)] = string(it.Value)
		}
	})
	return all
}

func TestEveryGoldenLogReplaysAsItWasRecorded(t *testing.T) {
	if *program != "" {
		record(t)
	}
	for version := rules.V1; version <= rules.Latest; version++ {
		for _, w := range workloadsOf(version) {
			t.Run(fmt.Sprint("rules-", version, "/", w.name), func(t *testing.T) {
				t.Parallel()
				r := load(t, version, w.name)
				want, got := newMachine(t), replay(t, r.Entries)
				require.NoError(t, want.Restore(bytes.NewReader(r.Snapshot)))
				require.Equal(t, version, want.Rules())
				require.NotEmpty(t, measurements(want))
				assert.Equal(t, measurements(want), measurements(got))
				assert.Equal(t, want.Digest(), got.Digest(), "the state")
				assert.Equal(t, want.Checksum(), got.Checksum(), "the checksum")
			})
		}
	}
}

func TestTheLatestLogsUseEveryCommand(t *testing.T) {
	var used []string
	for _, w := range workloads {
		used = append(used, load(t, rules.Latest, w.name).Commands...)
	}
	for _, family := range machine.Families() {
		for _, cmd := range family.Commands {
			assert.True(t, slices.Contains(used, cmd.Name), "add %s to a workload, and record the logs again", cmd.Name)
		}
	}
}
