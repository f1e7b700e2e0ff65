// Package filters tests filters and "corral bloom load" through real processes.
package filters

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func startNode(t *testing.T) *harness.Node {
	return harness.StartNode(t, harness.Options{Memory: true})
}

func loadArgs(t *testing.T, addr string, args ...string) []string {
	return append([]string{harness.Binary(t), "bloom", "load", "ids", "--addr", addr}, args...)
}

// load runs "corral bloom load ids" with this standard input, and returns what it printed.
func load(t *testing.T, n *harness.Node, input string, args ...string) (string, error) {
	stdout, stderr, err := harness.Shell{Stdin: input}.Try(loadArgs(t, n.Addr, args...)...)
	return stdout + stderr, errors.Unwrap(err)
}

func mustLoad(t *testing.T, n *harness.Node, input string, args ...string) string {
	t.Helper()
	output, err := load(t, n, input, args...)
	require.NoError(t, err, output)
	return output
}

// A pausedLoad is a load whose export has printed the ids to 5,000, and waits.
type pausedLoad struct {
	*harness.Process
	gate string
}

func pauseLoad(t *testing.T, addr string) pausedLoad {
	gate := filepath.Join(t.TempDir(), "gate")
	script := `seq 5000; echo paused >&2; until [ -e "$0" ]; do sleep 0.01; done; seq 5001 10000`
	p := harness.Spawn(t, loadArgs(t, addr, "--", "sh", "-c", script, gate)...)
	p.WaitLog("paused")
	return pausedLoad{p, gate}
}

func (p pausedLoad) resume(t *testing.T) { require.NoError(t, os.WriteFile(p.gate, nil, 0o600)) }

func TestMillionIDs(t *testing.T) {
	const ids = 1_000_000
	n := startNode(t)
	assert.Equal(t, `Loaded 1,000,000 ids into "ids".
First ids:  ["1" "2" "3" "4" "5"]
Size:       1.2 MB, for 1,000,000 ids at an error rate of 0.01
`, mustLoad(t, n, "", "--", "seq", "-f", "%.0f", "1000000"))

	conn := n.Dial()
	assert.Equal(t, ids, scenario.Passing(conn, "ids", "", ids))
	falsePositives := scenario.Passing(conn, "ids", "-", ids)
	t.Log("false positives:", falsePositives)
	assert.InDelta(t, 0.009*ids, falsePositives, 0.002*ids)

	count := conn.Do("BF.CARD", "ids").Int()
	mustLoad(t, n, "7", "--force")
	assert.Equal(t, 2*count, conn.Do("BF.INFO", "ids", "CAPACITY").Items[0].Int(), "room to grow")
}

func TestSpreadsheetFile(t *testing.T) {
	n := harness.StartNode(t, harness.Options{Memory: true, Password: "secret"})
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String("Products\r\n\r\nName;SKU\r\n\"a;b\";Zoë-1\r\nc;\r\nd; 007 \r\n")
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "products (copy).csv")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))

	output, err := load(t, n, "", file)
	require.Error(t, err)
	assert.Contains(t, output, "needs a password")

	assert.Equal(t, `Loaded 2 ids into "ids".
First ids:  ["Zoë-1" "007"]
Header:     "SKU", on line 3
Extras:     3, such as a header or an id with its padding, in case they are ids
Skipped:    1 without an id
Size:       2.0 kB, for 1,000 ids at an error rate of 0.001
`, mustLoad(t, n, "", file, "--column", "sku", "--db", "3", "--password", "secret", "--capacity", "1000", "--error-rate", "0.001"))
	conn := n.Dial()
	conn.Expect("0", "EXISTS", "ids")
	conn.Expect("OK", "SELECT", 3)
	conn.Expect("[1 1 1 0 0]", "BF.MCHECK", "ids", "Zoë-1", "007", " 007 ", "7", "Name")
}

func TestReloadKeepsTheRateAndGrowsPastTheCapacity(t *testing.T) {
	n := startNode(t)
	conn := n.Dial()
	conn.Expect("[1]", "BF.INSERT", "ids", "ERROR", "0.0001", "ITEMS", "old")
	assert.Contains(t, mustLoad(t, n, "", "--capacity", "100", "--", "seq", "5000"), "for 6,300 ids at an error rate of 0.0001")
	assert.Equal(t, 5000, scenario.Passing(conn, "ids", "", 5000))
	conn.Expect("0", "BF.CHECK", "ids", "old")
}

func TestFailuresLeaveTheOldFilter(t *testing.T) {
	n := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--maxmemory", "2MB"}})
	conn := n.Dial()
	conn.Expect("1", "BF.ADD", "ids", "old")
	for _, tt := range []struct {
		name, input string
		args        []string
		want        string
	}{
		{"the export dies halfway", "", []string{"--", "sh", "-c", "seq 20000; kill -9 $$"}, `after line 20000: the export (sh) failed: signal: killed ("ids" was not changed)`},
		{"the export fails", "", []string{"--", "sh", "-c", "echo no such table >&2; exit 3"}, "no such table\ncorral: the export (sh) failed: exit status 3"},
		{"the export does not exist", "", []string{"--", "./no-such-program"}, "the export did not start"},
		{"the export is empty", "", []string{"--", "true"}, "the input holds no ids"},
		{"an endless export is misread", "", []string{"--", "yes", "1,a"}, `line 1: "1,a" has several columns`},
		{"a late line is misread", strings.Repeat("1\n", 20000) + "1.2E+11\n", []string{"--force"}, "line 20001: "},
		{"a pipe is not forced", "1\n", nil, "--force"},
		{"a file is missing", "", []string{"--force", "no-such-file"}, "no such file"},
		{"the dashes are missing", "", []string{"seq", "5"}, "either one FILE, or -- and a COMMAND"},
		{"the rate is a percentage", "1\n", []string{"--force", "--error-rate", "1"}, "error rate must be in the range"},
		{"the capacity is 0", "1\n", []string{"--force", "--capacity", "0"}, "capacity must be in the range"},
		{"memory runs out", "", []string{"--capacity", "40000", "--error-rate", "1e-12", "--", "seq", "400000"}, "OOM"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			output, err := load(t, n, tt.input, tt.args...)
			assert.EqualError(t, err, "exit status 1")
			assert.Contains(t, output, tt.want)
			assert.Equal(t, "[1 0]", conn.Do("BF.MCHECK", "ids", "old", "1").String())
		})
	}
	conn.Expect("OK", "BF.RESERVE", "room", "0.01", 1_400_000) // no build was left behind
}

func TestNoLineIsTakenForAHeader(t *testing.T) {
	n := startNode(t)
	mustLoad(t, n, "admin\nguest\napi_key\nuser1\nuser2\nObjectId(65f1)\n")
	n.Dial().Expect("[1 1 1 1 1 1 0]", "BF.MCHECK", "ids", "admin", "guest", "api_key", "user1", "user2", "65f1", "user3")
}

func TestAnExportThatWouldHideTheGuardedKeysIsRefused(t *testing.T) {
	n := startNode(t)
	conn := n.Dial()
	mustLoad(t, n, "", "--", "seq", "3")
	conn.Expect("OK", "GUARD.SET", "p:", "FILTER", "ids")
	conn.Expect("OK", "MSET", "p:1", "v", "p:2", "v", "p:3", "v")
	output, err := load(t, n, "", "--", "seq", "-f", "p:%.0f", "3")
	assert.EqualError(t, err, "exit status 1")
	assert.Regexp(t, `rules out 3 of 3 sampled keys .*check that the export is whole.*\("ids" was not changed\)`, output)
	conn.Expect("[1 1 1]", "BF.MCHECK", "ids", 1, 2, 3)
}

func TestInterruptAbortsTheLoad(t *testing.T) {
	n := startNode(t)
	p := pauseLoad(t, n.Addr)
	p.Signal(syscall.SIGINT)
	assert.Equal(t, 1, p.Wait())
	assert.Contains(t, p.Log(), `("ids" was not changed)`)

	conn := n.Dial()
	conn.Expect("1", "BF.ADD", "ids", "a")
	conn.Expect("0", "BF.CHECK", "ids", "b") // no rebuild names it
}

func TestSecondLoadCancelsTheFirst(t *testing.T) {
	n := startNode(t)
	p := pauseLoad(t, n.Addr)
	mustLoad(t, n, "second")
	p.resume(t)
	assert.Equal(t, 1, p.Wait())
	assert.Contains(t, p.Log(), "no such build")
	n.Dial().Expect("[1 0]", "BF.MCHECK", "ids", "second", 1)
}

func TestLogNamesTheCure(t *testing.T) {
	n := startNode(t)
	conn := n.Dial()
	conn.Expect("1", "BF.ADD", "ids", 1)
	conn.Expect("OK", "FLUSHDB")
	conn.Expect("1", "BF.ADD", "ids", 2)
	assert.Contains(t, n.Log(), `cure="corral bloom load ids -- EXPORT-COMMAND"`)

	mustLoad(t, n, "", "--", "seq", "2")
	assert.Contains(t, n.Log(), `msg="a filter is complete again" filter=ids`)
	conn.Expect("[1 1 0]", "BF.MCHECK", "ids", 1, 2, 3)
}
