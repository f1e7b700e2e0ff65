package harness

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRepliesKeepTheirBytes(t *testing.T) {
	for raw, want := range map[string]string{
		"+OK\r\n":                         "OK",
		"-ERR no\r\n":                     "-ERR no",
		":-1\r\n":                         "-1",
		"$-1\r\n":                         "nil",
		"_\r\n":                           "nil",
		"*0\r\n":                          "[]",
		"$4\r\na\r\nb\r\n":                "a\r\nb",
		"%1\r\n+k\r\n*2\r\n#t\r\n*-1\r\n": "[k [t nil]]",
	} {
		reply, err := readReply(bufio.NewReader(strings.NewReader(raw + "+next\r\n")))
		require.NoError(t, err)
		require.Equal(t, want, reply.String())
		require.Equal(t, raw, reply.Raw)
	}
}

func TestBrokenRepliesAreErrors(t *testing.T) {
	for _, raw := range []string{"\n", "+OK\n", "HTTP/1.1 200\r\n", "$x\r\n", "$1\r\nab\r\n", "*2\r\n:1\r\n"} {
		_, err := readReply(bufio.NewReader(strings.NewReader(raw)))
		require.Error(t, err, "%q", raw)
	}
}

func TestAnAddressIsGivenOutOnce(t *testing.T) {
	seen := map[string]bool{}
	for range 300 {
		seen[FreeAddr(t)] = true
	}
	require.Len(t, seen, 300)
}

func TestAProcessEndsWithItsTest(t *testing.T) {
	var p *Process
	t.Run("owner", func(t *testing.T) {
		p = Spawn(t, "sleep", "600")
		require.True(t, p.Running())
	})
	require.False(t, p.Running())
}

// errorLog notes errors instead of failing.
type errorLog struct {
	*testing.T
	text string
}

func (l *errorLog) Errorf(format string, args ...any) { l.text += fmt.Sprintf(format, args...) }

func TestARaceInAChildFailsTheTest(t *testing.T) {
	report := func(reader, writer string) string {
		return fmt.Sprintf("WARNING: DATA RACE\nRead at 0x1 by goroutine 7:\n  %s()\n      a.go:1\n\nPrevious write at 0x1 by goroutine 2:\n  %s()\n      b.go:1\n\n", reader, writer)
	}
	failure := func(output string) string {
		log := &errorLog{}
		t.Run("owner", func(t *testing.T) {
			log.T = t
			require.Zero(t, Spawn(log, "printf", "%s", output).Wait())
		})
		return log.text
	}
	const replicator, leader = "github.com/hashicorp/raft.updateLastAppended", "github.com/hashicorp/raft.(*Raft).startStopReplication"
	require.Contains(t, failure(report("main.read", "main.write")), "main.write")
	require.Contains(t, failure(report(replicator, "main.write")), "main.write")
	require.Contains(t, failure(report(replicator, leader)+report("main.read", leader)), "main.read")
	require.Empty(t, failure(report(replicator, leader)))
}
