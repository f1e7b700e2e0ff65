package raftstore

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/raftstore/datadir"
)

// watchDisk calls before ahead of each step that the node takes on its disk, from
// its next start. An error makes the step fail.
func (n *testNode) watchDisk(before func(op errorfs.Op) error) {
	n.settings.Disk = errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(before))
}

func TestEveryFlippedBitOfTheIdentityIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	id, path := string(n.view.ID), filepath.Join(n.settings.Dir, "node.json")
	n.crash()
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for bit := range 8 * len(whole) {
		whole[bit/8] ^= 1 << (bit % 8)
		require.NoError(t, os.WriteFile(path, whole, 0o600))
		if dir, err := datadir.Open(n.settings.Dir); err != nil {
			require.ErrorContains(t, err, path)
		} else { // JSON's names have no case
			require.Equal(t, []string{id, id}, []string{dir.Node(), dir.Cluster()}, "%s", whole)
			require.NoError(t, dir.Close())
		}
		whole[bit/8] ^= 1 << (bit % 8)
	}
}

// A copy of the directory is what a kill at that moment would leave.
func TestANodeRecoversFromAKillAtEachStepOfASnapshot(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	var watching atomic.Bool
	var mu sync.Mutex
	var left []*testNode
	n.watchDisk(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if watching.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			copied := newNode(t)
			left = append(left, copied)
			return os.CopyFS(copied.settings.Dir, os.DirFS(n.settings.Dir))
		}
		return nil
	})
	n.start().do("INCR", "k")
	require.NoError(t, n.TakeSnapshot())
	n.do("INCR", "k")
	watching.Store(true)
	require.NoError(t, n.TakeSnapshot())
	watching.Store(false)
	n.crash()

	require.Greater(t, len(left), 6)
	for _, copied := range left {
		require.Equal(t, ":3", copied.start().do("INCR", "k"))
		snapshotFile(t, copied.settings.Dir)
		copied.crash()
	}
}

func TestAFollowerWithNoRoomForASnapshotSaysSoAndCatchesUpLater(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	n := followers[0]
	n.crash()
	for _, other := range c.up() {
		other.do("INCR", "k")
		other.cutLog()
	}
	var room atomic.Bool
	n.watchDisk(func(op errorfs.Op) error {
		if !room.Load() && op.Kind == errorfs.OpFileWrite && strings.Contains(op.Path, ".snap") {
			return syscall.ENOSPC
		}
		return nil
	})
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	n.settings.Log = slog.New(slog.NewTextHandler(log, nil))
	n.start()
	waitFor(t, "a warning", func() bool {
		said, _ := os.ReadFile(log.Name())
		return strings.Contains(string(said), filepath.Join(n.settings.Dir, "snapshots")+": no space left on device; if the disk is full, make room")
	})
	require.Equal(t, ":3", leader.do("INCR", "k"))
	room.Store(true)
	c.converge()
	snapshotFile(t, n.settings.Dir)
}

func TestTheOthersGoOnWhileADiskHangs(t *testing.T) {
	t.Parallel()
	c := testCluster{newPeer(t), newPeer(t), newPeer(t)}
	disks := map[*testNode]*sync.RWMutex{}
	for _, n := range c {
		disk := new(sync.RWMutex)
		disks[n], n.settings.Peers = disk, []string{c[0].peerAddr, c[1].peerAddr, c[2].peerAddr}
		n.watchDisk(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileSyncData {
				disk.RLock()
				defer disk.RUnlock()
			}
			return nil
		})
		n.start()
	}
	for _, role := range []string{"follower", "leader"} {
		c.converge()
		hung, others := c.roles()
		if role == "follower" {
			hung, others[0] = others[0], hung
		}
		func() {
			disks[hung].Lock()
			defer disks[hung].Unlock()
			for _, n := range others {
				waitFor(t, "a write while the disk of a "+role+" hangs", func() bool {
					_, err := n.try("SET", role, "v")
					return err == nil
				})
			}
		}()
	}
	c.converge()
}
