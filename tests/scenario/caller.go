package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

var errRefused = errors.New("the fill was refused")

// An Outcome is how a caller came by its value.
type Outcome struct {
	Value    string
	Status   string // of the last reply
	Token    int64  // if the caller loaded
	Requests int    // how often it asked, not counting its fill
}

// A Fetch reads a key through a cache.
type Fetch func(conn *harness.Conn, key string, origin *Origin) (Outcome, error)

// A Caller is an application that uses GETORLOCK. Its lock outlasts any stall of
// the machine, so a second load is always a fault.
type Caller struct {
	Wait bool          // parks, where it would otherwise poll
	TTL  time.Duration // an hour if zero
	// Deadline is how long it goes on retrying: harness.Patience if zero.
	Deadline time.Duration
}

// Fetch is the caller's loop.
func (c Caller) Fetch(conn *harness.Conn, key string, origin *Origin) (outcome Outcome, err error) {
	ask := []any{"GETORLOCK", key, "LOCK", "10m"}
	if c.Wait {
		ask = append(ask, "WAIT", "50s")
	}
	deadline := time.Now().Add(cmp.Or(c.Deadline, harness.Patience))
	for pause := 20 * time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 200*time.Millisecond) {
		reply, err := conn.Call(ask...)
		outcome.Requests++
		if err != nil {
			return outcome, err
		}
		outcome.Status, outcome.Value, outcome.Token = reply.Items[0].Text, reply.Items[1].Text, reply.Items[2].Int()
		switch outcome.Status {
		case "RETRY":
			time.Sleep(pause)
		case "LOAD", "REFRESH":
			return c.load(conn, key, origin, outcome)
		default:
			return outcome, nil
		}
	}
	return outcome, fmt.Errorf("%s was not served after %d requests", key, outcome.Requests)
}

func (c Caller) load(conn *harness.Conn, key string, origin *Origin, outcome Outcome) (Outcome, error) {
	value, failure := origin.Load(key)
	if failure != nil {
		_, err := conn.Call("UNLOCK", key, outcome.Token, "FAILED", failure)
		if outcome.Status == "REFRESH" {
			return outcome, err
		}
		return outcome, cmp.Or(err, failure)
	}
	outcome.Value = value
	stored, err := conn.Call("FILL", key, outcome.Token, value, cmp.Or(c.TTL, time.Hour))
	if err == nil && stored.Int() != 1 {
		err = fmt.Errorf("%s: %w", key, errRefused)
	}
	return outcome, err
}

// Served fetches a key, and makes an error of any value but its row.
func (fetch Fetch) Served(conn *harness.Conn, key string, origin *Origin) (Outcome, error) {
	outcome, err := fetch(conn, key, origin)
	if err == nil && outcome.Value != Row(key) {
		err = fmt.Errorf("%s got %s %q", key, outcome.Status, outcome.Value)
	}
	return outcome, err
}

// Together runs act on every connection at once, and requires that none fails.
func Together(t harness.T, conns []*harness.Conn, act func(i int, conn *harness.Conn) error) {
	t.Helper()
	var group errgroup.Group
	start := make(chan struct{})
	for i, conn := range conns {
		group.Go(func() error {
			<-start
			return act(i, conn)
		})
	}
	close(start)
	require.NoError(t, group.Wait())
}

// Grant takes the lock of a key that is missing, and returns its token.
func Grant(t harness.T, conn *harness.Conn, key string, options ...any) string {
	t.Helper()
	reply := conn.Do(slices.Concat([]any{"GETORLOCK", key}, options)...)
	require.Regexp(t, `^\[LOAD nil \d+\]$`, reply.String(), key)
	return reply.Items[2].Text
}

// SetStale writes a key's row, and waits until it is stale.
func SetStale(t harness.T, conn *harness.Conn, key string) {
	t.Helper()
	conn.Expect("OK", "SETLOGICAL", key, Row(key), "1ms", "STALE", "FOREVER")
	waitStatus(t, conn, key, "STALE")
}

// waitStatus waits until PEEK gives a status.
func waitStatus(t harness.T, conn *harness.Conn, key, status string) {
	t.Helper()
	harness.Eventually(t, key+" to be "+status, func() error {
		if got := conn.Do("PEEK", key); len(got.Items) == 0 || got.Items[0].Text != status {
			return fmt.Errorf("it is %v", got)
		}
		return nil
	})
}

// Tally reads one reply from each connection, and counts those that print alike.
func Tally(conns []*harness.Conn) map[string]int {
	counts := map[string]int{}
	for _, conn := range conns {
		reply := conn.Next()
		if len(reply.Items) == 3 && !reply.Items[2].Null {
			reply.Items[2].Text = "token"
		}
		counts[reply.String()]++
	}
	return counts
}
