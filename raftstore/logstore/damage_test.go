package logstore

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func entries(from, to, term uint64) (logs []*raft.Log) {
	for index := from; index <= to; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: term, Data: fmt.Appendf(nil, "entry %d of term %d", index, term)})
	}
	return logs
}

func TestAPowerCutLosesNothingThatWasSettledBesideLaterAppends(t *testing.T) {
	useSmallSegments(t)
	inEachLayout(t, func(t *testing.T, old bool) {
		const last = 60
		disk := vfs.NewCrashableMem()
		s := open(t, disk, "log", old)
		defer s.Close()
		appended := make(chan uint64, 8)
		go func() {
			defer close(appended)
			for index := uint64(1); index <= last; index++ {
				assert.NoError(t, s.StoreLogsAhead(entries(index, index, 1)))
				appended <- index
			}
		}()
		for index := range appended {
			s.Settle(index)
			after, err := Open(disk.CrashClone(vfs.CrashCloneCfg{}), "log", fatal)
			require.NoError(t, err)
			require.NoError(t, after.GetLog(index, new(raft.Log)))
			require.NoError(t, after.Close())
		}
	})
}

func TestAPowerCutLosesNothingThatWasSettled(t *testing.T) {
	inEachLayout(t, func(t *testing.T, old bool) {
		disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
		s := open(t, disk, "log", old)
		defer s.Close()
		for term := uint64(1); term <= 20; term++ {
			from := 3*term - 2
			require.NoError(t, s.SetUint64([]byte("term"), term))
			require.NoError(t, s.StoreLogs(entries(from, from+1, term)))
			require.NoError(t, s.StoreLogsAhead(entries(from+2, from+2, term)))
			settled := from + 1
			if term%2 == 0 {
				s.Settle(from + 2)
				settled++
			}
			require.NoError(t, s.DeleteRange(1, term))
			after, err := Open(disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * int(term%3), RNG: random}), "log", fatal)
			require.NoError(t, err)
			stored, err := after.GetUint64([]byte("term"))
			require.NoError(t, err)
			require.Equal(t, term, stored)
			require.NoError(t, after.GetLog(settled, new(raft.Log)))
			require.NoError(t, after.Close())
		}
	})
}

// A sync that has failed may have dropped the data, so it must not be tried again.
func TestAFailedSyncIsFatal(t *testing.T) {
	inEachLayout(t, func(t *testing.T, old bool) {
		failing := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileSyncData {
				return errorfs.ErrInjected
			}
			return nil
		})}
		s := open(t, errorfs.Wrap(vfs.NewMem(), failing), "log", old)
		require.NoError(t, s.StoreLogs(entries(1, 1, 1)))
		failing.On()
		defer func() { require.Regexp(t, "the log in log: .*injected error", recover()) }()
		_ = s.StoreLogs(entries(2, 2, 1))
	})
}
