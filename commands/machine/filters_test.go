package machine

import (
	"bytes"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

// readAt answers a command outside the log.
func (r *rig) readAt(view commands.View, command string) (string, commands.Next) {
	r.session.Out.Truncate(0)
	_, next := r.session.Read([]commands.Request{r.request(strings.Fields(command)...)}, r.now, view)
	return string(r.session.Out.Buf), next
}

func (r *rig) beginBuild(key, capacity string) (id string) {
	return strings.Fields(r.do("BF.REBUILD", "BEGIN", key, "0.01", capacity))[1]
}

func withItems(n int, words ...string) []string {
	for i := range n {
		words = append(words, strconv.Itoa(i))
	}
	return words
}

func TestBadFilterArgumentsAreNotLogged(t *testing.T) {
	r := newRig(t, Options{})
	for _, command := range []string{
		"BF.RESERVE f 1000000 0.01",
		"BF.RESERVE f 1e-300 100",
		"BF.RESERVE f 0.01 4611686018427387904",
		"BF.INSERT f ERROR 1e-300 ITEMS a",
		"BF.INSERT f ERROR 1e-12 CAPACITY 1000000000 ITEMS a",
		"BF.REBUILD BEGIN f 1000000 0.01",
	} {
		reply, next := r.readAt(commands.View{}, command)
		require.Equal(t, commands.Answered, next, command)
		require.Regexp(t, "^-ERR ", reply, command)
	}
	_, next := r.readAt(commands.View{}, "BF.RESERVE f 0.01 100")
	require.Equal(t, commands.NeedsLog, next)
}

func TestOnlyACurrentNodeRulesOut(t *testing.T) {
	r := newRig(t, Options{})
	r.do("BF.ADD", "f", "a")
	for view, want := range map[commands.View]string{
		{}: "0", {AtLogTime: true}: "0", {Quorum: commands.Unasked, AcceptsOld: true}: "1", {Quorum: commands.Lost, ServesStale: true}: "1", {Quorum: commands.Lost}: "1",
	} {
		reply, next := r.readAt(view, "BF.MCHECK f a b")
		require.Equal(t, commands.Answered, next)
		require.Equal(t, "*2\r\n:1\r\n:"+want+"\r\n", reply)
	}
	_, next := r.readAt(commands.View{Quorum: commands.Lost}, "BF.EXISTS f b")
	require.Equal(t, commands.NeedsQuorum, next)
}

func TestFilterChecksDoNotAllocate(t *testing.T) {
	r := newRig(t, Options{})
	r.do("BF.ADD", "f", "a")
	reqs := []commands.Request{r.request("BF.CHECK", "f", "a"), r.request("BF.MEXISTS", "f", "a", "b")}
	require.Zero(t, testing.AllocsPerRun(100, func() {
		r.session.Out.Truncate(0)
		_, _ = r.session.Read(reqs, r.now, commands.View{})
	}))
	require.Equal(t, ":1\r\n*2\r\n:1\r\n:0\r\n", string(r.session.Out.Buf))
}

func TestFilterThatOutgrowsMemoryStopsGating(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 1_000_000})
	var log bytes.Buffer
	r.Log = slog.New(slog.NewTextHandler(&log, nil))
	r.do("BF.RESERVE", "f", "0.0001", "100", "EXPANSION", "32768")

	require.Regexp(t, `^\*101\r\n(:1\r\n){100}-OOM `, r.do(withItems(200, "BF.MADD", "f")...))
	require.Regexp(t, `^-OOM `, r.do("BF.ADD", "f", "another"))
	require.Equal(t, ":1\r\n", r.do("BF.CHECK", "f", "unknown"))
	require.Equal(t, 1, strings.Count(log.String(), "\n"))
	require.Contains(t, log.String(), `filter=f db=0 reason="an add was refused for lack of room or memory" cure="corral bloom load f -- `)
}

func TestAddsGoOnWhenMemoryIsFull(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 1_000_000})
	r.do("BF.RESERVE", "f", "0.0001", "100")
	for i := 0; r.do("SET", strconv.Itoa(i), "v") == "+OK\r\n"; i++ {
		require.Less(t, i, 1_000_000)
	}
	require.Equal(t, ":1\r\n", r.do("BF.ADD", "f", strings.Repeat("a", 1000)))
	require.Equal(t, ":0\r\n", r.do("BF.CHECK", "f", "b"))
	require.Regexp(t, `^-OOM `, r.do("BF.ADD", "other", "a"))
}

func TestLayersOfOneAddShareTheRoom(t *testing.T) {
	const limit = 1_000_000
	r := newRig(t, Options{MaxMemory: limit})
	r.do("BF.RESERVE", "f", "1e-12", "10000", "EXPANSION", "1")
	require.Contains(t, r.do(withItems(200_000, "BF.MADD", "f")...), "-OOM ")
	r.View(func(db *cachestore.Txn) { require.InDelta(t, limit-50_000, db.Store().Used(), 50_000) })
}

func TestBuildThatMissedAnAddIsNotCommitted(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 1_000_000})
	r.do("BF.RESERVE", "f", "0.01", "400000")
	id := r.beginBuild("f", "200000")
	require.NotContains(t, r.do(withItems(250_000, "BF.MADD", "f")...), "OOM")
	require.Regexp(t, `^-OOM `, r.do("BF.REBUILD", "ADD", "f", id, "a", "b", "c"))
	require.Contains(t, r.do("BF.REBUILD", "COMMIT", "f", id), "the build is dropped")
	require.Equal(t, "*2\r\n:1\r\n:0\r\n", r.do("BF.MCHECK", "f", "249999", "unknown"))
}

func TestSnapshotsKeepBuildsAndBackupsStopGating(t *testing.T) {
	r := newRig(t, Options{})
	r.do("BF.ADD", "f", "old")
	id := r.beginBuild("f", "100")
	r.do("BF.ADD", "f", "before")
	snapshot := r.Snapshot()
	r.do("BF.ADD", "f", "after")
	var saved bytes.Buffer
	_, err := snapshot.WriteTo(&saved)
	snapshot.Release()
	require.NoError(t, err)

	require.NoError(t, r.Restore(bytes.NewReader(saved.Bytes())))
	require.Equal(t, "*3\r\n:1\r\n:1\r\n:0\r\n", r.do("BF.MCHECK", "f", "old", "before", "after"))
	require.Equal(t, "+OK\r\n", r.do("BF.REBUILD", "COMMIT", "f", id))
	require.Equal(t, "*3\r\n:0\r\n:1\r\n:0\r\n", r.do("BF.MCHECK", "f", "old", "before", "after"))

	var log bytes.Buffer
	r.Log = slog.New(slog.NewTextHandler(&log, nil))
	require.NoError(t, r.RestoreBackup(&saved))
	require.Equal(t, ":1\r\n", r.do("BF.CHECK", "f", "after"))
	require.Contains(t, r.do("BF.REBUILD", "COMMIT", "f", id), "no such build")
	require.Contains(t, log.String(), `filter=f db=0 reason="it came from a backup`)
}

func TestEachCheckFindsItsOwnFilter(t *testing.T) {
	r := newRig(t, Options{})
	r.do("BF.ADD", "f", "a")
	r.do("BF.ADD", "g", "b")
	var reqs []commands.Request
	for _, command := range []string{"BF.EXISTS g a", "BF.EXISTS f a", "SELECT 1", "BF.EXISTS f a", "SELECT 0", "BF.EXISTS f a"} {
		reqs = append(reqs, r.request(strings.Fields(command)...))
	}
	_, next := r.session.Read(reqs, r.now, commands.View{})
	require.Equal(t, commands.Answered, next)
	require.Equal(t, ":0\r\n:1\r\n+OK\r\n:0\r\n+OK\r\n:1\r\n", string(r.session.Out.Buf))

	r.do("DEL", "f")
	reply, next := r.readAt(commands.View{}, "BF.EXISTS f a")
	require.Equal(t, commands.Answered, next)
	require.Equal(t, ":0\r\n", reply)
}
