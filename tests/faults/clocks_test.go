package faults

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/faults/rig"
	"github.com/corral-cache/corral/tests/harness"
)

const day = 24 * time.Hour

// setClock gives a node's time of day an error, whether the node runs or not.
func setClock(t *testing.T, n *harness.Node, by time.Duration) {
	file := clockFile(n)
	if setting := rig.ClockVar + "=" + file; !slices.Contains(n.Env, setting) {
		n.Env = append(n.Env, setting)
	}
	require.NoError(t, os.WriteFile(file+".new", []byte(by.String()), 0o600))
	require.NoError(t, os.Rename(file+".new", file))
}

func startWithClock(t *testing.T, n *harness.Node, by time.Duration) *harness.Node {
	setClock(t, n, by)
	n.Start()
	n.WaitReady()
	return n
}

func startWithClocks(t *testing.T) *harness.Cluster {
	c := harness.NewCluster(t, harness.Options{Program: riggedBinary(t)})
	for _, n := range c.Nodes {
		setClock(t, n, 0)
	}
	c.Start()
	return c
}

// do repeats a command until the cluster has a leader for it.
func do(t *testing.T, n *harness.Node, args ...any) (reply harness.Reply) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%v", args), func() (err error) {
		if reply, err = n.Ask(args...); err != nil {
			return err
		}
		return reply.Err()
	})
	return reply
}

// waitForTime waits until TIME has the given error, to within what a busy machine allows.
func waitForTime(t *testing.T, n *harness.Node, by time.Duration) {
	t.Helper()
	harness.Eventually(t, "the time", func() error {
		shown := time.Unix(do(t, n, "TIME").Items[0].Int(), 0)
		if off := time.Until(shown) - by; off.Abs() > 3*time.Second {
			return fmt.Errorf("it is off by %v", off)
		}
		return nil
	})
}

// A session is a key that was given an hour, as a time of day.
type session struct {
	key  string
	ends int64
}

func newSession(t *testing.T, n *harness.Node, key string) session {
	t.Helper()
	s := session{key, time.Now().Add(time.Hour).UnixMilli()}
	do(t, n, "SET", key, "v", "PXAT", s.ends)
	s.check(t, n)
	return s
}

func (s session) checkTTL(t *testing.T, n *harness.Node) {
	t.Helper()
	require.InDelta(t, time.Until(time.UnixMilli(s.ends)).Seconds(), do(t, n, "TTL", s.key).Int(), 60, s.key)
}

func (s session) check(t *testing.T, nodes ...*harness.Node) {
	t.Helper()
	for _, n := range nodes {
		s.checkTTL(t, n)
		require.Equal(t, s.ends, do(t, n, "PEXPIRETIME", s.key).Int(), s.key)
	}
}

// checkExpiry makes sure that times of day are understood, and that keys still expire.
func checkExpiry(t *testing.T, n *harness.Node) {
	t.Helper()
	waitForTime(t, n, 0)
	s := newSession(t, n, "new")
	do(t, n, "EXPIREAT", s.key, s.ends/1000-600)
	require.Equal(t, s.ends/1000-600, do(t, n, "EXPIRETIME", s.key).Int())
	require.InDelta(t, 3000, do(t, n, "TTL", s.key).Int(), 60)
	require.InDelta(t, time.Now().Unix(), do(t, n, "EVAL", "redis.call('SET', 'w', 1) return redis.call('TIME')[1]", 0).Int(), 60)
	do(t, n, "GETEX", s.key, "EXAT", time.Now().Unix()-60)
	require.Zero(t, do(t, n, "EXISTS", s.key).Int())
	do(t, n, "SET", "short", "v", "PX", 20)
	harness.Eventually(t, "a short ttl to end", func() error {
		if do(t, n, "EXISTS", "short").Int() != 0 {
			return fmt.Errorf("it has %s ms left", do(t, n, "PTTL", "short"))
		}
		return nil
	})
}

func makeLeader(t *testing.T, c *harness.Cluster, n *harness.Node) {
	t.Helper()
	harness.Eventually(t, "the node to lead", func() error {
		if leader := c.Leader(); leader != n {
			_, err := leader.Ask("RAFT", "TRANSFER")
			return errors.Join(errors.New("another does"), err)
		}
		return nil
	})
}

func TestOneWrongClockIsOutvoted(t *testing.T) {
	for _, by := range []time.Duration{day, -day} {
		t.Run(by.String(), func(t *testing.T) {
			t.Parallel()
			c := startWithClocks(t)
			wrong, others := c.Leader(), c.Followers()
			s := newSession(t, wrong, "session")
			check := func() {
				t.Helper()
				checkExpiry(t, wrong)
				s.check(t, c.Up()...)
			}

			// The clock steps while its node leads.
			setClock(t, wrong, by)
			check()
			wrong.WaitLog(`clock is off by -?2[34]h`)
			require.InDelta(t, by.Milliseconds(), wrong.Count("clock_skew_ms"), 5000)
			require.Contains(t, do(t, wrong, "DIAGNOSE").Text, "clock is wrong")
			require.Regexp(t, `corral_clock_skew_seconds -?86[34]\d\d`, scrape(t, wrong))

			// It starts with that clock, and follows.
			wrong.Kill()
			do(t, others[0], "SET", "k", "v")
			wrong.Restart()
			check()
			wrong.WaitLog(`(?s)clock is off by.*listening.*clock is off by`)

			// It comes to lead, and only one node is there to contradict it.
			others[1].Kill()
			makeLeader(t, c, wrong)
			check()

			// Neither of the two has been running.
			wrong.Kill()
			others[0].Kill()
			wrong.Start()
			others[0].Start()
			makeLeader(t, c, wrong)
			check()
		})
	}
}

func scrape(t *testing.T, n *harness.Node) string {
	response, err := http.Get("http://" + n.HTTPAddr + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func TestKeysOutliveAStepOfEveryClock(t *testing.T) {
	single := func(memory bool) func(*testing.T) []*harness.Node {
		return func(t *testing.T) []*harness.Node {
			return []*harness.Node{startWithClock(t, harness.NewNode(t, harness.Options{Program: riggedBinary(t), Memory: memory}), 0)}
		}
	}
	for name, start := range map[string]func(*testing.T) []*harness.Node{
		"memory":  single(true),
		"durable": single(false),
		"cluster": func(t *testing.T) []*harness.Node { return startWithClocks(t).Nodes },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := start(t)
			s := newSession(t, nodes[0], "session")
			for _, by := range []time.Duration{day + 370*time.Millisecond, -day, 0} {
				for _, n := range nodes {
					setClock(t, n, by)
				}
				for _, n := range nodes {
					waitForTime(t, n, by)
					s.checkTTL(t, n)
				}
			}
			s.check(t, nodes...)
			checkExpiry(t, nodes[0])
		})
	}
}

func TestTimesOfDayAreRightAfterARunWithAWrongClock(t *testing.T) {
	t.Parallel()
	options := harness.Options{Program: riggedBinary(t)}
	n := startWithClock(t, harness.NewNode(t, options), day)
	do(t, n, "SET", "relative", "v", "EX", 3600)
	relative := session{"relative", time.Now().Add(time.Hour).UnixMilli()}
	lastToken := do(t, n, "GETORLOCK", "a").Items[2].Int()
	backup := filepath.Join(t.TempDir(), "backup")
	harness.Run(t, options.Program, "backup", backup, "--addr", n.Addr)
	n.Kill()

	restored := harness.NewNode(t, options)
	harness.Run(t, options.Program, "restore", backup, "--dir", restored.Dir)
	for _, n := range []*harness.Node{n, restored} {
		startWithClock(t, n, 0)
		checkExpiry(t, n)
		relative.checkTTL(t, n)
		require.Greater(t, do(t, n, "GETORLOCK", "b").Items[2].Int(), lastToken)

		// The offset is in the log, and then in a snapshot.
		s := newSession(t, n, "session")
		for range 2 {
			n.Kill()
			n.Restart()
			s.check(t, n)
			do(t, n, "SAVE")
		}
	}
}
