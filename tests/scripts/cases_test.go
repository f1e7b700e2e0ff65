// Package scripts tests Lua over a socket.
//
// Each line of a file in testdata is a script, in which ¶ is a line break. Below
// it is Redis 7.2's reply in RESP2 and, if that differs, in RESP3. To add a
// script, add its line and run
//
//	go test -tags external ./tests/scripts -run Redis -update
package scripts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

var digest = regexp.MustCompile(`script: [0-9a-f]{40}`)

// playAll runs the scripts of every file, and gives got the file as it is, and as
// it would be with the server's replies.
func playAll(t *testing.T, server *harness.Server, got func(path, recorded, played string)) {
	resp2, resp3 := server.Dial(), server.Dial()
	resp3.Do("HELLO", 3)
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		recorded, err := os.ReadFile(path)
		require.NoError(t, err)
		var played strings.Builder
		for line := range strings.Lines(string(recorded)) {
			if !strings.HasPrefix(line, "\t") {
				replies := slices.Compact([]string{play(resp2, line), play(resp3, line)})
				played.WriteString(line + strings.Join(replies, ""))
			}
		}
		got(path, string(recorded), played.String())
	}
}

func play(conn *harness.Conn, line string) string {
	conn.Expect("OK", "FLUSHDB")
	reply := conn.Do("EVAL", strings.ReplaceAll(strings.TrimSpace(line), "¶", "\n"), 1, "key", "first", "second")
	return "\t" + strconv.Quote(strings.ReplaceAll(digest.ReplaceAllString(reply.Raw, "script: SHA"), "\r\n", "|")) + "\n"
}

func TestCorralGivesTheRecordedReplies(t *testing.T) {
	t.Parallel()
	playAll(t, harness.StartNode(t, harness.Options{Memory: true}).Server, func(path, recorded, played string) {
		assert.Equal(t, recorded, played, path)
	})
}
