package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/faults/rig"
	"github.com/corral-cache/corral/tests/harness"
)

const (
	// maxClockError is longer than any ttl or lock that is meant to run out.
	maxClockError = 2 * time.Second
	// calmOps let clients see what a fault has left, before the next one.
	calmOps = 100
)

// A stage is a cluster whose processes, links and clocks a schedule controls.
type stage struct {
	t       *testing.T
	dice    *rand.Rand
	cluster *harness.Cluster // the three founders
	spare   *harness.Node
	nodes   []*harness.Node // all four
	links   []*link
	history *history
	changes sync.WaitGroup // of members or the leader, in the current step
}

// play runs a schedule, and returns what the clients saw. The cluster must recover
// from every step, and its nodes end with the same state.
func play(t *testing.T, plan schedule) *history {
	s := newStage(t, plan)
	defer s.strike()
	s.cluster.Start()
	w := newWorkload(t, s.cluster.Nodes[0], s.history, plan.focus)
	if plan.bug == "" { // a miss that is logged could hide a planted bug in the path of reads
		harness.Eventually(t, "a guard that holds misses", func() error {
			_, err := s.cluster.Nodes[0].Ask("GUARD.SET", "key", "AUTO", "HOLD", readerTimeout/2)
			return err
		})
	}

	background := newCrew()
	defer background.stop()
	other := variety{t: t}
	for i, n := range s.nodes {
		w.start(background, n, plan.seed, i)
		if plan.bug == "" {
			other.start(background, n, rand.New(rand.NewPCG(plan.seed, uint64(i+2))))
		}
		if plan.snapshots {
			background.repeat(200*time.Millisecond+upTo(s.dice, 300*time.Millisecond), func() { _, _ = n.Ask("BGSAVE") })
		}
	}
	for _, step := range plan.steps {
		s.awaitOps(calmOps)
		s.run(step)
	}
	s.awaitOps(calmOps)
	background.stop()
	for _, n := range s.cluster.Nodes {
		w.readEverything(t, n)
	}
	if plan.bug == "" {
		s.cluster.WaitConverged()
		require.Positive(t, other.answered.Load())
		t.Logf("%d commands outside the model were answered", other.answered.Load())
		for _, n := range s.cluster.Up() {
			t.Logf("%s has held %d reads since it last started", n.Addr, n.Count("held_reads"))
		}
	}
	return s.history
}

func newStage(t *testing.T, plan schedule) *stage {
	options := harness.Options{Program: riggedBinary(t)}
	s := &stage{
		t: t, dice: rand.New(rand.NewPCG(plan.seed, 1)), history: newHistory(),
		cluster: harness.NewCluster(t, options), spare: harness.NewNode(t, options),
	}
	s.spare.Args = append(s.spare.Args, "--secret", harness.Secret, "--peers", s.cluster.Nodes[0].PeerAddr)
	s.nodes = append(slices.Clone(s.cluster.Nodes), s.spare)
	for _, from := range s.nodes {
		var routes []string
		for _, to := range s.nodes {
			if to != from {
				l := newLink(t, from, to)
				s.links, routes = append(s.links, l), append(routes, fmt.Sprint(to.PeerAddr, "=", l.listener.Addr()))
			}
		}
		from.Env = append(from.Env, rig.RoutesVar+"="+strings.Join(routes, " "), rig.ClockVar+"="+clockFile(from), rig.BugVar+"="+plan.bug)
	}
	return s
}

func (s *stage) strike() {
	for _, n := range s.nodes {
		n.Kill()
	}
	s.changes.Wait()
	for _, l := range s.links {
		l.close()
	}
}

func (s *stage) run(step step) {
	victim := s.cluster.Leader()
	if step.victim == follower {
		victim = s.other(victim)
	}
	defer s.history.note(step.String())()
	for _, name := range step.faults {
		s.t.Logf("%v: %s, on %s", s.history.now().Round(time.Millisecond), name, victim.Addr)
		faults()[name](s, victim)
		victim = s.other(nil)
		time.Sleep(upTo(s.dice, 10*time.Millisecond))
	}
	time.Sleep(step.lasts)
	s.awaitOps(step.ops)
	s.heal()
}

// awaitOps counts work rather than time, so that a slow machine tests no less.
func (s *stage) awaitOps(count int) {
	wanted := s.history.size.Load() + int64(count)
	harness.Eventually(s.t, "the clients to get on", func() error {
		if lacking := wanted - s.history.size.Load(); lacking > 0 {
			return fmt.Errorf("%d of %d operations are still to come", lacking, count)
		}
		return nil
	})
}

// other picks a founder that is not n.
func (s *stage) other(n *harness.Node) *harness.Node {
	return oneOf(s.dice, slices.DeleteFunc(slices.Clone(s.cluster.Nodes), func(m *harness.Node) bool { return m == n })...)
}

// cut stops the bytes that go from one node to another, whichever has dialled.
func (s *stage) cut(from, to *harness.Node) {
	for _, l := range s.links {
		if l.from == from && l.to == to {
			l.requests.hold()
		} else if l.from == to && l.to == from {
			l.replies.hold()
		}
	}
}

func clockFile(n *harness.Node) string { return filepath.Join(filepath.Dir(n.Dir), "clock") }

// stepClock puts a clock wrong, and leaves it so until its next step.
func (s *stage) stepClock(n *harness.Node, sign time.Duration) {
	offset, file := sign*(maxClockError/4+upTo(s.dice, maxClockError*3/4)), clockFile(n)
	s.history.allowClockError(offset)
	require.NoError(s.t, os.WriteFile(file+".new", []byte(offset.String()), 0o600))
	require.NoError(s.t, os.Rename(file+".new", file))
}

// operate starts a change of the cluster, which another fault may well defeat.
func (s *stage) operate(through *harness.Node, args ...any) {
	s.changes.Go(func() { _, _ = through.Ask(append([]any{"RAFT"}, args...)...) })
}

// heal ends every fault but a wrong clock, and waits until the founders are the
// only members, and each of them votes and takes writes.
func (s *stage) heal() {
	reset := oneOf(s.dice, true, false)
	for _, l := range s.links {
		if reset {
			l.reset()
		}
		l.requests.resume()
		l.replies.resume()
	}
	for _, n := range s.cluster.Nodes {
		if !n.Running() {
			n.Start()
		} else if !n.Up() {
			n.Thaw()
		}
	}
	s.changes.Wait()
	harness.Eventually(s.t, "the cluster to recover", s.restoreMembers)
	s.spare.Kill()
}

func (s *stage) restoreMembers() error {
	leading := s.cluster.Leader()
	members, err := leading.Ask("RAFT", "MEMBERS")
	if err != nil {
		return err
	}
	roll := members.String()
	if strings.Contains(roll, s.spare.PeerAddr) {
		_, err := leading.Ask("RAFT", "REMOVE", s.spare.PeerAddr)
		return fmt.Errorf("the spare was still a member (%v): %s", fmt.Sprint(err), roll)
	}
	for _, n := range s.cluster.Nodes {
		// For a voter this changes nothing, and for any other it waits for the vote.
		if _, err := leading.Ask("RAFT", "ADD", n.PeerAddr); err != nil {
			return fmt.Errorf("%s does not vote: %w: %s", n.Addr, err, roll)
		}
		if _, err := n.Ask("SET", "recovered", 1); err != nil {
			return fmt.Errorf("%s takes no write: %w: %s", n.Addr, err, roll)
		}
	}
	return nil
}

// A crew is some goroutines that stop together.
type crew struct {
	sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc
}

func newCrew() *crew {
	c := new(crew)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// rest reports whether the crew is still at work after a pause.
func (c *crew) rest(pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-c.ctx.Done():
	}
	return c.ctx.Err() == nil
}

func (c *crew) repeat(pause time.Duration, do func()) {
	c.Go(func() {
		for c.rest(pause) {
			do()
		}
	})
}

func (c *crew) stop() {
	c.cancel()
	c.Wait()
}
