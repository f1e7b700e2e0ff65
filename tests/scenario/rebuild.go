package scenario

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// A RebuildResult says what went on during a rebuild.
type RebuildResult struct {
	Elapsed      time.Duration
	Checks, Adds int64
}

const rebuiltFilter = "rebuilt-ids"

// A catalogue is a table that holds the ids from 1 on. A row is committed to the
// file, and then added to the filter, and from then on must never be ruled out.
type catalogue struct {
	file          *os.File // one byte for each row that was added
	added, checks atomic.Int64
	first         int64 // how many rows it began with
	done          atomic.Bool
}

// Rebuild replaces a filter of so many ids with "corral bloom load", while an
// application adds ids and checks old and new ones on every node. None that
// exists may be ruled out at any moment, and those that were removed must be.
func Rebuild(t harness.T, addrs []string, ids int) RebuildResult {
	t.Helper()
	const removed = 1000
	loadFilter(t, addrs[0], fmt.Sprintf("seq %d; seq %d | sed 's/^/removed-/'", ids, removed))

	file, err := os.Create(filepath.Join(t.TempDir(), "rows"))
	require.NoError(t, err)
	defer file.Close()
	rows := &catalogue{file: file, first: int64(ids)}
	defer rows.done.Store(true)
	var traffic errgroup.Group
	for i, conn := range harness.DialMany(t, len(addrs), addrs...) {
		traffic.Go(func() error { return rows.read(conn, rand.New(rand.NewPCG(uint64(i), 0))) })
	}
	conn := harness.Dial(t, addrs[len(addrs)-1])
	traffic.Go(func() error { return rows.write(conn) })

	// The export ends only once there are rows that it lacks.
	start := time.Now()
	loadFilter(t, addrs[0], fmt.Sprintf(`added() { wc -c < '%s'; }; n=$(added); seq $((%d + n))
		for try in $(seq 6000); do [ $(added) -gt $((n + 10)) ] && exit; sleep 0.01; done; exit 1`, file.Name(), ids))
	elapsed := time.Since(start)
	rows.done.Store(true)
	require.NoError(t, traffic.Wait())

	require.Equal(t, ids+int(rows.added.Load()), Passing(conn, rebuiltFilter, "", ids+int(rows.added.Load())), "ids that pass")
	require.Less(t, Passing(conn, rebuiltFilter, "removed-", removed), removed/20, "removed ids that pass")
	return RebuildResult{elapsed, rows.checks.Load(), rows.added.Load()}
}

func loadFilter(t harness.T, addr, script string) {
	t.Helper()
	harness.Run(t, harness.Binary(t), "bloom", "load", rebuiltFilter, "--addr", addr, "--", "sh", "-c", script)
}

func (c *catalogue) write(conn *harness.Conn) error {
	for ; !c.done.Load(); c.added.Add(1) {
		if _, err := c.file.WriteString("+"); err != nil {
			return err
		}
		if _, err := conn.Call("BF.ADD", rebuiltFilter, c.first+c.added.Load()+1); err != nil {
			return err
		}
	}
	return nil
}

// read checks the newest id, one that was added lately, and any.
func (c *catalogue) read(conn *harness.Conn, random *rand.Rand) error {
	for !c.done.Load() {
		added := c.added.Load()
		ids := []any{c.first + added, c.first + random.Int64N(added+1), 1 + random.Int64N(c.first)}
		reply, err := conn.Call(append([]any{"BF.MCHECK", rebuiltFilter}, ids...)...)
		if err != nil {
			return err
		}
		if reply.String() != "[1 1 1]" {
			return fmt.Errorf("the ids %v exist, but the filter says %v", ids, reply)
		}
		c.checks.Add(int64(len(ids)))
	}
	return nil
}

// Passing counts the ids from 1 to n, after a prefix, that a filter lets through.
func Passing(conn *harness.Conn, filter, prefix string, n int) (passed int) {
	const batch = 1000
	conn.Each((n+batch-1)/batch, func(i int) []any {
		command := []any{"BF.MCHECK", filter}
		for id := i*batch + 1; id <= min((i+1)*batch, n); id++ {
			command = append(command, prefix+strconv.Itoa(id))
		}
		return command
	}, func(_ int, reply harness.Reply) { passed += strings.Count(reply.Raw, ":1") })
	return passed
}
