package golden

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/raftstore/logstore"
	"github.com/corral-cache/corral/tests/harness"
)

var program = flag.String("record", "", "record the logs of this corral binary's rules again; never those of a release")

// A client sends a workload's commands, and remembers their names.
type client struct {
	*harness.Conn
	t     *testing.T
	rules rules.Version
	used  map[string]bool
}

func (c *client) note(args []any) {
	name := strings.ToLower(fmt.Sprint(args[0]))
	c.used[name] = true
	if slices.Contains([]string{"object", "memory", "script", "bf.rebuild"}, name) && len(args) > 1 {
		c.used[name+"|"+strings.ToLower(fmt.Sprint(args[1]))] = true
	}
}

// pipeline sends commands at once, and returns their replies.
func (c *client) pipeline(commands ...[]any) (replies []harness.Reply) {
	for _, command := range commands {
		c.note(command)
		c.Queue(command...)
	}
	var sending sync.WaitGroup // the replies may not wait until all is sent
	defer sending.Wait()
	sending.Go(func() { assert.NoError(c.t, c.Flush()) })
	for range commands {
		replies = append(replies, c.Next())
	}
	return replies
}

// transact puts commands in the log, whether or not they write.
func (c *client) transact(commands ...[]any) []harness.Reply {
	replies := c.pipeline(slices.Concat(lines("MULTI"), commands, lines("DEL nothing, EXEC"))...)
	return replies[len(replies)-1].Items
}

// lines splits text into commands at its commas, and those into words.
func lines(text string) (commands [][]any) {
	for line := range strings.SplitSeq(text, ", ") {
		commands = append(commands, anys(strings.Fields(line)))
	}
	return commands
}

func anys(words []string) (args []any) {
	for _, word := range words {
		args = append(args, word)
	}
	return args
}

// rulesOf returns the rules on which a program starts a new node.
func rulesOf(t *testing.T, program string) rules.Version {
	node := harness.StartNode(t, harness.Options{Program: program})
	defer node.Kill()
	version := rules.V1
	if _, number, found := strings.Cut(node.Dial().Do("INFO", "corral").Text, "\nrules:"); found {
		_, err := fmt.Sscan(number, &version)
		require.NoError(t, err)
	}
	return version
}

// record runs each workload against a node, which is then killed and read.
func record(t *testing.T) {
	version := rulesOf(t, *program)
	for _, w := range workloadsOf(version) {
		flags := []string{"--maxmemory", w.maxMemory}
		if version >= rules.V2 {
			flags = append(flags, "--aclfile", harness.WriteFile(t, aclFile()))
		}
		node := harness.StartNode(t, harness.Options{Program: *program, Flags: flags})
		c := &client{Conn: node.Dial(), t: t, rules: version, used: map[string]bool{}}
		// A node that cannot write a snapshot keeps all of its log.
		snapshots := filepath.Join(node.Dir, "snapshots")
		require.NoError(t, os.RemoveAll(snapshots))
		w.run(c)
		// A backup shortens the log, so most of that is read before.
		node.Kill()
		log := readLog(t, node.Dir, nil)
		require.NoError(t, os.Mkdir(snapshots, 0o700))
		node.Restart()
		backup := filepath.Join(t.TempDir(), "backup")
		harness.Run(t, *program, "backup", backup, "--addr", node.Addr)
		node.Kill()

		applied, snapshot := readBackup(t, backup)
		r := recording{Snapshot: snapshot, Commands: slices.Sorted(maps.Keys(c.used))}
		for _, entry := range readLog(t, node.Dir, log)[:applied] {
			if entry.Type == raft.LogCommand {
				r.Entries = append(r.Entries, entry.Data)
			}
		}
		save(t, pathOf(c.rules, w.name), r)
	}
}

// readBackup returns the last entry that a backup holds, and the machine's part of it.
func readBackup(t *testing.T, path string) (applied uint64, snapshot []byte) {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	file = file[len("CORRAL")+1 : len(file)-crc32.Size]
	end := 4 + binary.LittleEndian.Uint32(file)
	var preface struct{ Applied uint64 }
	require.NoError(t, json.Unmarshal(file[4:end], &preface))
	return preface.Applied, file[end:]
}

// readLog adds the rest of a directory's log to the entries that have been read.
func readLog(t *testing.T, dir string, log []raft.Log) []raft.Log {
	store, err := logstore.Open(vfs.Default, filepath.Join(dir, "log"), func(err error) { panic(err) })
	require.NoError(t, err)
	defer store.Close()
	last, err := store.LastIndex()
	require.NoError(t, err)
	for index := uint64(len(log)) + 1; index <= last; index++ {
		var entry raft.Log
		require.NoError(t, store.GetLog(index, &entry))
		log = append(log, entry)
	}
	return log
}

func save(t *testing.T, path string, r recording) {
	var file bytes.Buffer
	content, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	require.NoError(t, err)
	require.NoError(t, gob.NewEncoder(content).Encode(r))
	require.NoError(t, content.Close())
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
}
