//go:build external

package differential

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/grammar"
	"github.com/corral-cache/corral/tests/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round")
	rounds    = flag.Uint64("rounds", 500, "how many rounds to run")
	trace     = flag.Bool("trace", false, "log each command up to the first difference")
)

const (
	roundLength = 2000
	databases   = 16
	// enoughFaults is how many rounds may fail before the test gives up.
	enoughFaults = 20
)

// A pair is a connection to each server.
type pair struct {
	t             *testing.T
	redis, corral *harness.Conn
	oracle        *harness.Server
	skip          func(command) bool // if set, commands that are not to be sent
	judge         judge
	sent, refused int
	succeeded     map[string]bool // by name, for every command that was sent
}

// exchange pipelines commands to both servers, and returns Redis's replies and
// the first difference.
func (p *pair) exchange(commands ...command) (replies []harness.Reply, difference error) {
	var request []byte
	for _, c := range commands {
		request = fmt.Appendf(request, "*%d\r\n", len(c))
		for _, arg := range c {
			request = append(strconv.AppendInt(append(request, '$'), int64(len(arg)), 10), "\r\n"...)
			request = append(append(request, arg...), "\r\n"...)
		}
	}
	written := make(chan error, 2)
	for _, conn := range []*harness.Conn{p.redis, p.corral} {
		go func() { _, err := conn.Write(request); written <- err }()
	}
	for _, c := range commands {
		want, got := p.redis.Next(), p.corral.Next()
		if *trace && difference == nil {
			p.t.Logf("%.40q: %.100q", c, got.String())
		}
		if difference == nil && !p.judge.agree(c, want, got) {
			difference = p.describe(c, want, got)
		}
		replies = append(replies, want)
	}
	require.NoError(p.t, <-written)
	require.NoError(p.t, <-written)
	return replies, difference
}

func (p *pair) describe(c command, want, got harness.Reply) error {
	if c.Name() == "EXEC" && sameHeader(want, got) {
		for i := range want.Items {
			if queued := p.judge.queued[i]; !p.judge.agree(queued, want.Items[i], got.Items[i]) {
				return fmt.Errorf("in a transaction, %w", p.describe(queued, want.Items[i], got.Items[i]))
			}
		}
	}
	return fmt.Errorf("%.40q\n Redis: %.400q\nCorral: %.400q", c[:min(len(c), 20)], want.Raw, got.Raw)
}

// round runs one seed's commands on empty servers. The seed also decides the
// protocol, and whether collections grow large.
func (p *pair) round(seed uint64) error {
	g := grammar.Generator{Rand: rand.New(rand.NewPCG(seed, 0)), Large: seed/2%4 == 0}
	g.Accept = func(c command) bool { return repeatable(c) && !overflowsInRedis(c) }
	p.judge = judge{ordered: !g.Large}
	for _, conn := range []*harness.Conn{p.redis, p.corral} {
		conn.Expect("RESET", "RESET")
		conn.Expect("OK", "FLUSHALL")
		require.NoError(p.t, conn.Do("HELLO", 2+seed%2).Err())
	}
	var commands []command
	for len(commands) < roundLength {
		var next []command
		for _, c := range g.Next() {
			next = append(append(next, c), realign(c)...)
		}
		if p.skip == nil || !slices.ContainsFunc(next, p.skip) {
			commands = append(commands, next...)
		}
	}
	replies, err := p.exchange(append(commands, command{"EXEC"})...)
	p.tally(commands, replies)
	for db := 0; db < databases && err == nil; db++ {
		err = p.compareDatabase(db)
	}
	return err
}

func (p *pair) tally(commands []command, replies []harness.Reply) {
	for i, c := range commands {
		failed := replies[i].Err() != nil
		p.succeeded[c.Name()] = p.succeeded[c.Name()] || !failed
		if p.sent++; failed {
			p.refused++
		}
	}
}

// compareDatabase reads every key as every type.
func (p *pair) compareDatabase(db int) error {
	replies, err := p.exchange(command{"SELECT", strconv.Itoa(db)}, command{"KEYS", "*"})
	if err != nil {
		return err
	}
	var reads []command
	for _, item := range replies[1].Items {
		key := item.Text
		reads = append(reads, command{"TYPE", key}, command{"PEXPIRETIME", key},
			command{"GET", key}, command{"HGETALL", key}, command{"SMEMBERS", key},
			command{"ZRANGE", key, "0", "-1", "WITHSCORES"}, command{"LRANGE", key, "0", "-1"})
	}
	_, err = p.exchange(reads...)
	return err
}

func newPair(t *testing.T, corral *harness.Node) *pair {
	// Under another locale, SORT's ALPHA would not be in the order of bytes.
	redis := harness.StartRedis(t, harness.Redis7, "--locale-collate", "C")
	return &pair{t: t, oracle: redis, redis: redis.Dial(), corral: corral.Dial(), succeeded: map[string]bool{}}
}

// play runs n rounds, and calls check at the end of each.
func (p *pair) play(first, n uint64, check func() error) {
	faults := 0
	for seed := first; seed < first+n && faults < enoughFaults; seed++ {
		if err := errors.Join(p.round(seed), check()); err != nil {
			p.t.Errorf("-seed %d -rounds 1: %v", seed, err)
			faults++
		}
	}
	p.t.Logf("%d commands of %d names, of which Redis refused %d", p.sent, len(p.succeeded), p.refused)

	// A mistake in the patterns could leave only errors to compare.
	assert.Less(p.t, p.refused, p.sent/3)
	for name, succeeded := range p.succeeded {
		assert.True(p.t, succeeded || name == "NOSUCHCOMMAND", "%s was always refused", name)
	}
}

func TestRandomCommandsGetRedisReplies(t *testing.T) {
	newPair(t, harness.StartNode(t, harness.Options{Memory: true})).play(*firstSeed, *rounds, func() error { return nil })
}

// underAuto puts every key under AUTO. The budget is small, so that misses also wait in line.
func (p *pair) underAuto() *pair {
	for db := range databases {
		p.corral.Expect("OK", "SELECT", db)
		p.corral.Expect("OK", "GUARD.SET", "", "AUTO", "HOLD", "2ms", "MAXLOADS", 3, "STALE", "1h")
	}
	return p
}

func TestAutoChangesNoReply(t *testing.T) {
	newPair(t, harness.StartNode(t, harness.Options{Memory: true})).underAuto().play(*firstSeed, min(*rounds, 150), func() error { return nil })
}

func TestRandomCommandsThroughAFollowerLeaveAllNodesAlike(t *testing.T) {
	cluster := harness.StartCluster(t, harness.Options{})
	newPair(t, cluster.Followers()[0]).underAuto().play(*firstSeed, min(*rounds, 8), func() error {
		cluster.WaitConverged()
		return nil
	})
}
