package logstore

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func fatal(err error) { panic(err) }

// open opens a store, which is of format 1 if it is new and old is set.
func open(t require.TestingT, fs vfs.FS, dir string, old bool) *Store {
	s, err := Open(fs, dir, fatal)
	require.NoError(t, err)
	s.OldFormat = func() bool { return old }
	return s
}

func inEachLayout(t *testing.T, test func(t *testing.T, old bool)) {
	t.Run("segments", func(t *testing.T) { test(t, false) })
	t.Run("Pebble", func(t *testing.T) { test(t, true) })
}

func TestLogAgainstAModel(t *testing.T) {
	inEachLayout(t, func(t *testing.T, old bool) {
		dir := t.TempDir()
		s := open(t, vfs.Default, dir, old)
		defer func() { require.NoError(t, s.Close()) }()
		var model []raft.Log
		next := uint64(1)
		rapid.Check(t, func(t *rapid.T) {
			switch step := rapid.SampledFrom([]string{"append", "append", "ahead", "head", "tail", "reopen"}).Draw(t, "step"); {
			case step == "reopen":
				require.NoError(t, s.Close())
				s = open(t, vfs.Default, dir, old)
			case step == "head" && len(model) > 0:
				i := rapid.IntRange(0, len(model)-1).Draw(t, "through")
				require.NoError(t, s.DeleteRange(model[0].Index, model[i].Index))
				model = model[i+1:]
			case step == "tail" && len(model) > 0:
				i := rapid.IntRange(0, len(model)-1).Draw(t, "from")
				require.NoError(t, s.DeleteRange(model[i].Index, next-1))
				model, next = model[:i], model[i].Index
			default:
				for _, data := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 9), 1, 5).Draw(t, "entries") {
					log := raft.Log{Index: next, Term: uint64(data[0]), Type: raft.LogType(len(data) % 6), Data: data}
					if model, next = append(model, log), next+1; step == "ahead" {
						require.NoError(t, s.StoreLogsAhead([]*raft.Log{&log}))
					} else {
						require.NoError(t, s.StoreLog(&log))
					}
				}
			}
			var held []raft.Log
			first, _ := s.FirstIndex()
			last, _ := s.LastIndex()
			for index := first; index <= last && index > 0; index++ {
				var log raft.Log
				require.NoError(t, s.GetLog(index, &log))
				held = append(held, log)
			}
			require.Equal(t, append([]raft.Log(nil), model...), held)
			require.ErrorIs(t, s.GetLog(next, new(raft.Log)), raft.ErrLogNotFound)
		})
	})
}

func TestSettleWaitsForTheSync(t *testing.T) {
	s, err := Open(vfs.Default, t.TempDir(), fatal)
	require.NoError(t, err)
	defer s.Close()
	for i := range uint64(20) {
		require.NoError(t, s.StoreLogsAhead([]*raft.Log{{Index: i + 1}}))
		s.Settle(i + 1)
		syncs, _ := s.Syncs()
		require.Equal(t, i+1, syncs)
	}
}

func TestDamageInsideTheLogIsNotTakenForItsEnd(t *testing.T) {
	inEachLayout(t, func(t *testing.T, old bool) {
		dir := t.TempDir()
		s := open(t, vfs.Default, dir, old)
		for i := range uint64(100) {
			require.NoError(t, s.StoreLog(&raft.Log{Index: i + 1, Data: bytes.Repeat([]byte{byte(i)}, 1000)}))
		}
		require.NoError(t, s.Close())
		files, err := filepath.Glob(filepath.Join(dir, "*.log"))
		require.NoError(t, err)
		require.Len(t, files, 1)
		data, err := os.ReadFile(files[0])
		require.NoError(t, err)
		data[bytes.Index(data, bytes.Repeat([]byte{20}, 100))] ^= 1
		require.NoError(t, os.WriteFile(files[0], data, 0o600))

		for range 2 {
			_, err = Open(vfs.Default, dir, fatal)
			require.ErrorContains(t, err, dir)
		}
	})
}
