package raftstore

import (
	"bytes"
	"crypto/sha1"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/entry"
)

// Each folder of testdata holds a data directory and a backup that a release has
// written, and that every later one must open. They are never written again.
//
// Both hold every kind of state twice. In the directory, database 0 is in the
// snapshot, and database 1 in the log after it.

var recordFormat = flag.Bool("record", false, "write the folder of a format that has none")

// newNodeThen returns a node whose clock stands where it did at the recording.
func newNodeThen(t *testing.T) *testNode {
	n := newNode(t)
	n.settings.Now = func() time.Time { return time.UnixMicro(1_750_000_000_000_000) }
	return n
}

// A stored is one database of such a node.
type stored struct {
	*testNode
	session *machine.Session
}

func (n *testNode) database(db int) stored {
	session := n.machine.NewSession(nil)
	session.DB = db
	return stored{n, session}
}

func (s stored) write(w machine.Write) string {
	require.NoError(s.t, s.Write(w, time.Now()))
	return strings.Join(strings.Fields(string(w.Result.Replies)), " ")
}

func (s stored) run(format string, args ...any) string {
	return s.write(s.session.Pack(s.request(strings.Fields(fmt.Sprintf(format, args...))...)))
}

func (s stored) fill() {
	var pairs strings.Builder
	for i := range 300 {
		fmt.Fprint(&pairs, " ", i, " m", i)
	}
	many := pairs.String()
	for _, command := range []string{
		"SET string v", "SET timed v EX 100", "SET long " + strings.Repeat("x", 20_000), "SETLOGICAL logical v 10 STALE 50",
		"HSET hash f v", "SADD integers 2 1", "SADD set a", "ZADD zset 1.5 a", "RPUSH list a b",
		"HSET large:hash" + many, "SADD large:set" + many, "ZADD large:zset" + many, "RPUSH large:list" + many,
		"BF.RESERVE filter 0.001 2", "BF.MADD filter 1 2 3 4 5", "BF.ADD retired 1", "DEL retired",
		"GUARD.SET p: FILTER filter MATCH [0-9]+ MAXLOADS 2 RATE 9 BREAKER 5 STALE 60 JITTER 5% AUTO ABSENTAS none",
		fmt.Sprintf("SCRIPT LOAD return(%d)", s.session.DB), fmt.Sprintf("EVAL return(redis.call('INCRBY','n',%d)) 0", s.session.DB+1),
		"EVAL return(redis.call('SET','fragments',#ARGV[1])) 0 " + strings.Repeat("x", entry.MaxSize),
	} {
		require.NotContains(s.t, s.run("%s", command), "-ERR")
	}
	grant := func(key string) uint64 { return token(s.t, s.run("GETORLOCK %s LOCK 1h ID call", key)) }
	s.run("SET token %d", grant("p:1"))
	s.run("FILLABSENT absent %d 30", grant("absent"))
	s.run("UNLOCK p:2 %d FAILED down", grant("p:2"))
	s.run("SET build %s", lastWord(s.run("BF.REBUILD BEGIN filter 0.01 10")))
	watch := s.session.PackWatch([][]byte{[]byte("watched")})
	s.write(watch)
	s.run("SET watch %d", watch.Result.Token)
	s.write(s.session.PackTransaction(nil, s.request("SET", "transaction", "v")))
	s.write(s.session.PackOption(fmt.Sprint("option", s.session.DB), "v"))
}

func lastWord(reply string) string {
	return strings.TrimPrefix(reply[strings.LastIndex(reply, " ")+1:], ":")
}

func (s stored) expect(replies map[string]string) {
	for command, want := range replies {
		require.Contains(s.t, s.run("%s", command), want, "database %d: %s", s.session.DB, command)
	}
}

func (s stored) checkData() {
	db := s.session.DB
	digest := func(format string, n int) string { return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, format, n))) }
	s.expect(map[string]string{
		"MGET string transaction fragments n": fmt.Sprint("$1 v $1 v $6 262144 $1 ", db+1),

		"DBSIZE": ":20", "PTTL timed": ":100000", "STRLEN long": ":20000",
		"PEEK logical": "HIT $1 v $5 10000", "PTTL logical": ":60000", "PEEK absent": "ABSENT",
		"HGETALL hash": "$1 f $1 v", "SMEMBERS integers": "$1 1 $1 2", "SMEMBERS set": "$1 a",
		"ZSCORE zset a": "1.5", "LRANGE list 0 -1": "$1 a $1 b",
		"HGET large:hash 299": "m299", "SCARD large:set": ":600", "ZRANK large:zset m200": ":200", "LINDEX large:list 599": "m299",
		"BF.MEXISTS filter 1 2 3 4 5 6": ":1 :1 :1 :1 :1 :0", "BF.INFO filter FILTERS": ":2",
		"GUARD.LIST": "GUARD.SET p: FILTER filter MATCH '[0-9]+' MAXLOADS 2 RATE 9 BREAKER 5 STALE 1m JITTER 5% AUTO ABSENTAS none",
		"SCRIPT EXISTS " + digest("return(%d)", db) + " " + digest("return(redis.call('INCRBY','n',%d))", db+1): ":1 :1",
	})
	s.run("BF.ADD retired 1")
	s.expect(map[string]string{"BF.CHECK retired 2": ":1"})
	s.machine.View(func(db *cachestore.Txn) {
		require.Equal(s.t, "v", db.Store().Option(fmt.Sprint("option", s.session.DB)))
	})
}

// checkWork looks at what a backup leaves out.
func (s stored) checkWork() {
	granted := lastWord(s.run("GET token"))
	s.expect(map[string]string{
		"GETORLOCK p:1": "RETRY", "GETORLOCK p:1 ID call": granted, "GETORLOCK p:2": "ORIGINDOWN down", "GETORLOCK p:6": "ABSENT",
		"GUARD.LIST": "running :1 $7 granted :2 $6 failed :1", "BF.REBUILD ADD filter " + lastWord(s.run("GET build")) + " 9": ":1",
	})
	s.expect(map[string]string{"FILL p:1 " + granted + " v 60": ":1"})
	watch := machine.Watch{DB: s.session.DB, Key: "watched"}
	_, err := fmt.Sscan(lastWord(s.run("GET watch")), &watch.Token)
	require.NoError(s.t, err)
	require.Equal(s.t, "+OK", s.write(s.session.PackTransaction([]machine.Watch{watch}, s.request("SET", "watched", "v"))))
}

func record(t *testing.T, folder string) {
	require.NoDirExists(t, folder)
	n := newNodeThen(t).start()
	n.database(0).fill()
	require.NoError(t, n.TakeSnapshot())
	n.crash() // so that the log has a table too
	n.start()
	n.database(1).fill()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "data"), os.DirFS(n.settings.Dir)))
	var backup bytes.Buffer
	require.NoError(t, n.Backup(&backup))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "backup"), backup.Bytes(), 0o600))
}

func TestEveryFormatStillOpens(t *testing.T) {
	t.Parallel()
	for format := 1; format <= datadir.Format; format++ {
		folder := filepath.Join("testdata", fmt.Sprint("format-", format))
		if *recordFormat && format == datadir.Format {
			record(t, folder)
		}
		n, restored := newNodeThen(t), newNodeThen(t)
		require.NoError(t, os.CopyFS(n.settings.Dir, os.DirFS(filepath.Join(folder, "data"))))
		require.NoError(t, Restore(filepath.Join(folder, "backup"), restored.settings.Dir))
		n.start()
		restored.start()
		for db := range 2 {
			n.database(db).checkData()
			n.database(db).checkWork()
			restored.database(db).checkData()
			restored.database(db).expect(map[string]string{"GETORLOCK p:1": "LOAD", "BF.CHECK filter 6": ":1"})
		}
	}
}

func TestABackupOfANewerFormatCreatesNothing(t *testing.T) {
	t.Parallel()
	backup, err := os.ReadFile("testdata/format-1/backup")
	require.NoError(t, err)
	backup[len(magic)] = datadir.Format + 1
	file, dir := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(file, backup, 0o600))
	require.ErrorContains(t, Restore(file, dir), "use the version that wrote it")
	require.NoDirExists(t, dir)
}
