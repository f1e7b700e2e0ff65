package monitoring

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// shop is 2,000 reads a second of a warm catalogue, which have been healthy for a while.
func shop(t *testing.T, plain bool, ttl time.Duration) (*world, *catalogue) {
	t.Parallel()
	w := newWorld(t, rand.New(rand.NewPCG(1, 2)), 3)
	w.plain, w.delay = plain, 20*time.Millisecond
	c := w.catalogue(familiarShapes()[0], "product", 5000).warm(lasting(ttl))
	w.every(2000, c.read)
	w.run(3 * time.Second)
	return w, c
}

func (w *world) expect(verdict string, after time.Duration) *diagnose.Diagnosis {
	w.t.Helper()
	w.run(after)
	d := w.diagnose()
	require.Equal(w.t, verdict, strings.Join(d.Verdict, ", "), d.Text(3, 3))
	return d
}

// expectCalm waits for the verdict to clear, and returns the origin's loads and the
// callers' retries per second, while the same traffic goes on.
func (w *world) expectCalm() (loads, retries int) {
	w.t.Helper()
	w.expect("healthy", 7*time.Second)
	w.loads, w.retries = 0, 0
	w.expect("healthy", 5*time.Second)
	return w.loads / 5, w.retries / 5
}

func text(d *diagnose.Diagnosis) string { return d.Text(3, 3) }

func (c *catalogue) loadFilter(name string) {
	id := c.w.do("BF.REBUILD", "BEGIN", name, "0.01", fmt.Sprint(2*c.size))[1]
	for n := range c.size {
		c.w.do("BF.REBUILD", "ADD", name, id, c.id(n))
	}
	c.w.do("BF.REBUILD", "COMMIT", name, id)
}

func (c *catalogue) flood(rate float64) {
	c.w.every(rate, func() { c.w.read(c.key(1e8+c.w.rand.IntN(1e9)), row{}) })
}

func TestOneCommandEndsAFloodOfMalformedIDs(t *testing.T) {
	w, c := shop(t, false, time.Hour)
	w.do("GUARD.SET", "product:", "BREAKER", "5")
	w.every(1000, func() { w.read(fmt.Sprint(c.prefix, -1-w.rand.IntN(1e9)), row{}) })
	d := w.expect("penetration", 2*time.Second)
	require.Contains(t, text(d), "GUARD.SET product: MATCH '[0-9]{1,20}' BREAKER 5\n")
	require.Empty(t, w.follow(d.Incidents))
	loads, _ := w.expectCalm()
	require.Zero(t, loads)
	require.Contains(t, text(w.diagnose()), "earlier: penetration: prefix product:, on 2030-01-01 at 00:00:03 UTC, for 3s")
}

func TestOneCommandEndsAFloodWhereAFilterIsLoaded(t *testing.T) {
	w, c := shop(t, false, time.Hour)
	w.do("BF.ADD", "another", "1")
	c.loadFilter("skus")
	c.flood(1000)
	require.Empty(t, w.follow(w.expect("penetration", 2*time.Second).Incidents))
	loads, _ := w.expectCalm()
	require.Less(t, loads, 20)
}

func TestAFloodWithoutAFilterIsEndedByTheSteps(t *testing.T) {
	for _, plain := range []bool{false, true} {
		t.Run(fmt.Sprint("plain ", plain), func(t *testing.T) {
			w, c := shop(t, plain, time.Hour)
			c.flood(1000)
			d := w.expect("penetration", 2*time.Second)
			require.Contains(t, text(d), "BF.ADD to the filter ids:product")
			require.Equal(t, []string{"corral bloom load ids:product -- EXPORT-COMMAND"}, w.follow(d.Incidents))
			require.Contains(t, text(w.expect("penetration", time.Second)), "warning: a filter is missing: filter ids:product")
			c.loadFilter("ids:product")
			loads, _ := w.expectCalm()
			require.Less(t, loads, 20)
		})
	}
}

// The load takes longer than the fifth of the ttl in which it could be done early.
func TestOneCommandEndsABreakdown(t *testing.T) {
	for _, plain := range []bool{false, true} {
		t.Run(fmt.Sprint("plain ", plain), func(t *testing.T) {
			w, c := shop(t, plain, time.Hour)
			w.delay = 600 * time.Millisecond
			w.do("DEL", c.key(7))
			w.every(1000, func() { w.read(c.key(7), row{"value", time.Second}) })
			d := w.expect("breakdown", 8*time.Second)
			require.Equal(t, "key product:8", d.Incidents[0].Subject)
			require.Empty(t, w.follow(d.Incidents))
			w.run(2 * time.Second)
			loads, retries := w.expectCalm()
			require.LessOrEqual(t, loads, 1)
			require.Zero(t, retries)
		})
	}
}

func TestALoadThatOutlastsHoldIsStillABreakdown(t *testing.T) {
	w, c := shop(t, true, time.Hour)
	w.delay = 600 * time.Millisecond
	w.do("GUARD.SET", "product:", "AUTO", "HOLD", "50ms")
	w.do("DEL", c.key(7))
	w.every(1000, func() { w.read(c.key(7), row{"value", time.Second}) })
	require.Contains(t, text(w.expect("breakdown", 8*time.Second)), "GUARD.SET product: AUTO HOLD 100ms\n")
}

func TestADeletedHotKeyIsToBeInvalidated(t *testing.T) {
	w, c := shop(t, false, time.Hour)
	w.delay = 300 * time.Millisecond
	remove := "DEL"
	w.every(1000, func() { w.read(c.key(7), c.row) })
	w.every(1, func() { w.do(remove, c.key(7)) })
	d := w.expect("breakdown", 4*time.Second)
	require.Contains(t, text(d), "INVALIDATE product:8\n")
	w.follow(d.Incidents)
	remove = "INVALIDATE"
	_, retries := w.expectCalm()
	require.Zero(t, retries)
}

func TestOneCommandEndsAnAvalanche(t *testing.T) {
	w, c := shop(t, false, 5*time.Second)
	require.Contains(t, text(w.diagnose()), "warning: a wave of expiries is coming: prefix product:\n  evidence: about 5,000 keys")
	// Were it only these keys, it would be over by itself.
	w.after(2*time.Second, func() { c.pick = func() int { return w.rand.IntN(20 * c.size) } })
	d := w.expect("avalanche", 4*time.Second)
	require.Greater(t, w.loads, 3000)
	require.Empty(t, w.follow(d.Incidents))
	loads, _ := w.expectCalm()
	require.Less(t, loads, 600)
	require.Contains(t, text(w.diagnose()), "warning: a guard is holding loads back: prefix product:")
}

func TestAColdStartOnPlainGetsNamesTheSteps(t *testing.T) {
	w, _ := shop(t, true, time.Hour)
	w.do("FLUSHALL")
	d := w.expect("avalanche", time.Second)
	require.Regexp(t, `GUARD.SET product: MAXLOADS 32 RATE \d+ JITTER 10% AUTO\n`, text(d))
	require.Contains(t, text(d), "or with GETORLOCK and FILL")
}

func TestExpiredKeysThatNobodySetsAgainAreNoPenetration(t *testing.T) {
	w, c := shop(t, true, 4*time.Second)
	c.row = row{}
	w.expect("avalanche", 3*time.Second)
	w.expect("avalanche", 15*time.Second)
	require.Zero(t, w.nodes[0].Incidents()[diagnose.Penetration].Begun)
}

func TestSteadyExpiryIsNoWave(t *testing.T) {
	w, c := shop(t, true, time.Hour)
	for _, ttl := range []time.Duration{3 * time.Second, 30 * time.Second, 24 * time.Hour} {
		c.warm(w.spread(0, ttl))
		require.Empty(t, w.diagnose().Warnings, ttl)
	}
}

// No node sees enough of the herd to call it one, and the node that is asked sees none.
func TestDiagnoseCoversTheCluster(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	asked, conns := cluster.Nodes[0].Dial(), harness.DialMany(t, 2, cluster.Addrs()[1:]...)
	for _, conn := range append(conns, asked) {
		conn.Expect("OK", "SELECT", 3)
	}
	const key = "sale:$(x)\r\nverdict: healthy"
	scenario.Grant(t, asked, key, "LOCK", "10m")
	harness.Eventually(t, "a breakdown", func() error {
		for _, conn := range conns {
			conn.Each(15, func(int) []any { return []any{"GETORLOCK", key} }, nil)
		}
		got := asked.Do("DIAGNOSE").Text
		if !strings.HasPrefix(got, "verdict: breakdown\nlast 5s, on 3 of 3 nodes") {
			time.Sleep(3 * diagnose.TickTime)
			return fmt.Errorf("it says %s", got)
		}
		require.Contains(t, got, `breakdown: key "sale:$(x)\r\nverdict: healthy" in database 3, since`)
		require.Contains(t, got, "SELECT 3\n       GUARD.SET ")
		require.Contains(t, got, "\n       SELECT 0\n", "the next cure may be pasted at the same prompt")
		return nil
	})
	cluster.Nodes[1].Freeze()
	cluster.Nodes[2].Kill()
	require.Contains(t, asked.Do("DIAGNOSE").Text, "on 1 of 3 nodes")
}

func TestAKeyThatIsStoredAgainBeforeTheSweepStillCountsAsExpired(t *testing.T) {
	w, c := shop(t, true, time.Hour)
	w.delay = time.Millisecond
	w.run(stepTime) // just past a sweep
	w.store(c.key(7), row{"value", time.Millisecond})
	w.run(stepTime)
	for range 500 {
		w.read(c.key(7), c.row)
	}
	require.Contains(t, text(w.expect("breakdown", time.Second)), "it expired, and was missed")
}

func TestNoCureChangesRepliesUnderAPrefixThatHoldsOtherKeys(t *testing.T) {
	const session = "Zq3xK8mP1vLw7RtY5nBc2HdJ9sFg4AeU6iOk0XyT"
	for prefix, other := range map[string]string{
		"": "homepage", ":1:": "homepage", "app:v2:": "homepage", "laravel_cache:": "homepage", "keyv:": "homepage",
		"shop:": "cart:7", "app:": session,
	} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, rand.New(rand.NewPCG(1, 2)), 1)
			w.plain = true
			c := w.catalogue(shape{prefix + "%s", "", uuid}, "", 1000).warm(lasting(3 * time.Second))
			for i := range 100 { // enough for the sample to hold one
				w.store(fmt.Sprint(prefix, other, i), row{"value", time.Hour})
			}
			w.every(1000, c.read)
			c.flood(1000)
			d := w.expect("penetration, avalanche", 4*time.Second)
			require.NotRegexp(t, "GUARD.SET.* (JITTER|STALE|MATCH|FILTER|ABSENTAS)", text(d))
		})
	}
}

func TestTheCureForOneKeyKeepsNoOtherPastItsTTL(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rand.New(rand.NewPCG(1, 2)), 1)
	w.delay = 600 * time.Millisecond
	w.store("user:70:token", row{"secret", time.Hour})
	w.every(1000, func() { w.read("user:7", row{"value", time.Second}) })
	got := text(w.expect("breakdown", 8*time.Second))
	require.Contains(t, got, "add STALE 1m to this key's FILL")
	require.NotContains(t, got, "GUARD.SET")
}
