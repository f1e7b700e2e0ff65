package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/corral-cache/corral/tests/faults/model"
	"github.com/corral-cache/corral/tests/harness"
)

const (
	writersPerNode = 3
	maxPause       = 40 * time.Millisecond
	// redialPause keeps a cluster that is short of CPU from drowning in connections.
	redialPause = 80 * time.Millisecond
	// A node that is cut off holds its writers for seconds. So it also has a
	// reader, which soon gives up and asks anew.
	readerTimeout = 200 * time.Millisecond
	writerTimeout = 5 * time.Second
)

// An object is what one history is about. Its methods make up commands.
type object interface {
	fmt.Stringer
	model() porcupine.Model
	read(dice *rand.Rand) string
	// use runs some commands that may write.
	use(c *client)
	// survey returns the reads that show all of its state.
	survey() []string
}

type workload struct {
	history *history
	objects []object
	patient bool // no client gives up on a command
}

func newWorkload(t *testing.T, n *harness.Node, h *history, focus []string) *workload {
	w := &workload{history: h}
	for i := range 5 {
		// The even keys expire all the time, and the odd ones show a lost write.
		w.objects = append(w.objects, &entry{key: fmt.Sprint("key", i), brief: i%2 == 0})
	}
	for _, page := range newPages() {
		w.objects = append(w.objects, page)
	}
	prepare := func(args ...any) {
		harness.Eventually(t, "the first writes", func() error { _, err := n.Ask(args...); return err })
	}
	for _, pair := range []counters{"left", "right"} {
		prepare("MSET", pair.key(0), 0, pair.key(1), 0)
		w.objects = append(w.objects, pair)
	}
	// Unlike BF.RESERVE, this can be repeated.
	prepare("BF.INSERT", "filter", "ERROR", filterError, "CAPACITY", filterCapacity, "ITEMS", "first")
	w.objects = append(w.objects, &filter{})
	w.objects = slices.DeleteFunc(w.objects, func(o object) bool { return focus != nil && !slices.Contains(focus, o.String()) })
	return w
}

func (w *workload) start(crew *crew, n *harness.Node, seed uint64, index int) {
	for i := range writersPerNode + 1 {
		id := 1 + index*(writersPerNode+1) + i
		c := &client{id: id, node: n, history: w.history, timeout: writerTimeout, dice: rand.New(rand.NewPCG(seed, uint64(id)<<8))}
		act := func(o object) { o.use(c) }
		if i == writersPerNode {
			c.timeout, act = readerTimeout, func(o object) { c.read(o, o.read(c.dice)) }
		}
		if w.patient {
			c.timeout = harness.Patience
		}
		crew.Go(func() {
			defer c.hangUp()
			for crew.rest(upTo(c.dice, maxPause)) {
				if act(oneOf(c.dice, w.objects...)); c.conn == nil {
					crew.rest(redialPause)
				}
			}
		})
	}
}

// readEverything ends each history with reads that no lost write can hide from.
func (w *workload) readEverything(t *testing.T, n *harness.Node) {
	c := &client{node: n, history: w.history, timeout: harness.Patience}
	defer c.hangUp()
	for _, o := range w.objects {
		for _, line := range o.survey() {
			harness.Eventually(t, "a last read", func() error {
				if c.read(o, line) == "" {
					return fmt.Errorf("%s does not answer %s", n.Addr, line)
				}
				return nil
			})
		}
	}
}

// recent holds the last few tokens or build ids. Any client uses any of them, so
// many are spent, voided or overtaken by then.
type recent struct {
	mu     sync.Mutex
	newest [3]string
}

func (r *recent) add(token any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.newest = [3]string{fmt.Sprint(token), r.newest[0], r.newest[1]}
}

func (r *recent) pick(dice *rand.Rand) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if token := r.newest[oneOf(dice, 0, 0, 0, 1, 2)]; token != "" {
		return token
	}
	return "1"
}

type entry struct {
	key      string
	brief    bool
	upgraded bool     // its cluster starts on release 0.1.0
	pages    []*entry // all of them, if this is one
	tokens   recent
	serial   atomic.Int64
}

func (e *entry) String() string   { return e.key }
func (e *entry) survey() []string { return []string{"PEEK " + e.key} }

func (e *entry) model() porcupine.Model {
	if e.upgraded {
		return model.UpgradedEntry()
	}
	return model.Entry()
}

func (e *entry) read(dice *rand.Rand) string {
	if e.pages != nil && dice.IntN(3) == 0 {
		return "TAG.LIST " + e.key
	}
	return oneOf(dice, "GET ", "PEEK ") + e.key
}

func (e *entry) use(c *client) {
	switch c.dice.IntN(10) {
	case 0:
		c.transact(e, e.change(c.dice), e.change(c.dice), e.read(c.dice))
	case 1:
		c.pipeline(e, e.change(c.dice), e.read(c.dice))
	case 2, 3, 4, 5:
		e.fetch(c)
	default:
		c.do(e, e.change(c.dice))
	}
}

// fetch is a cache's read: it asks again under the same ID if it gets no answer,
// and may go on to report its load.
func (e *entry) fetch(c *client) {
	ask := fmt.Sprintf("GETORLOCK %s LOCK %v ID call%d%s%s", e.key, e.lifetime(c.dice), e.serial.Add(1),
		oneOf(c.dice, "", "", " FRESH"), oneOf(c.dice, "", "", " WAIT 60ms"))
	reply := c.do(e, ask)
	if reply == "" || c.dice.IntN(10) == 0 {
		reply = c.do(e, ask)
	}
	if token := model.Token(reply); token != 0 {
		e.tokens.add(token)
		for range oneOf(c.dice, 0, 0, 1) {
			c.do(e, e.write(c.dice))
		}
		for range oneOf(c.dice, 0, 1, 1) {
			c.do(e, e.report(c.dice))
		}
	}
}

func (e *entry) change(dice *rand.Rand) string { return oneOf(dice, e.write, e.report)(dice) }

func (e *entry) write(dice *rand.Rand) string {
	if e.pages != nil && dice.IntN(3) > 0 {
		return purge(dice)
	}
	set, ttl := fmt.Sprintf("%s v%d", e.key, e.serial.Add(1)), e.lifetime(dice)
	return oneOf(dice,
		"SET "+set+oneOf(dice, "", " NX", " XX")+oneOf(dice, "", fmt.Sprint(" PX ", ttl.Milliseconds())),
		fmt.Sprint("SETLOGICAL ", set, " ", ttl, e.window(dice), e.tags(dice)),
		fmt.Sprint("PEXPIRE ", e.key, " ", ttl.Milliseconds()),
		"DEL "+e.key, "INVALIDATE "+e.key, "INVALIDATE "+e.key)
}

func (e *entry) report(dice *rand.Rand) string {
	held, ttl := e.key+" "+e.tokens.pick(dice), e.lifetime(dice)
	if dice.IntN(2) == 0 {
		return fmt.Sprintf("FILL %s v%d %v%s%s", held, e.serial.Add(1), ttl, e.window(dice), e.tags(dice))
	}
	return oneOf(dice, fmt.Sprint("FILLABSENT ", held, " ", ttl, e.tags(dice)), fmt.Sprint("EXTENDLOCK ", held, " ", ttl), "UNLOCK "+held+oneOf(dice, "", " FAILED"))
}

func (e *entry) lifetime(dice *rand.Rand) time.Duration {
	if e.brief {
		return oneOf[time.Duration](dice, 20, 50, 100, 400) * time.Millisecond
	}
	return time.Hour
}

func (e *entry) window(dice *rand.Rand) string {
	return oneOf(dice, "", " STALE 0s", " STALE FOREVER", fmt.Sprint(" STALE ", e.lifetime(dice)))
}

type counters string

func (n counters) key(i int) string       { return fmt.Sprint(string(n), ":", i) }
func (n counters) String() string         { return string(n) }
func (n counters) model() porcupine.Model { return model.Counters() }
func (n counters) survey() []string       { return []string{n.read(nil)} }
func (n counters) read(*rand.Rand) string { return "MGET " + n.key(0) + " " + n.key(1) }

func (n counters) use(c *client) {
	// Distinct amounts tell the checker which of the uncertain writes have run.
	add := func(i int) string { return fmt.Sprint("INCRBY ", n.key(i), " ", 1+c.dice.IntN(1_000_000)) }
	switch i := c.dice.IntN(2); c.dice.IntN(4) {
	case 0:
		c.do(n, add(i))
	case 1:
		c.pipeline(n, add(i), add(1-i), n.read(c.dice))
	case 2:
		c.transact(n, add(i), add(1-i))
	default:
		c.transactIfUnchanged(n, n.key(i), add(1-i))
	}
}

// With these, a false positive is too rare to be seen.
const (
	filterError    = "0.000000001"
	filterCapacity = "1000"
)

type filter struct{ builds recent }

func (*filter) String() string         { return "filter" }
func (*filter) model() porcupine.Model { return model.Filter() }

func (*filter) survey() (lines []string) {
	for item := range model.FilterItems {
		lines = append(lines, fmt.Sprint("BF.EXISTS filter ", item))
	}
	return lines
}

func (*filter) items(dice *rand.Rand, count int) string {
	var items []string
	for range count {
		items = append(items, fmt.Sprint(dice.IntN(model.FilterItems)))
	}
	return strings.Join(items, " ")
}

func (f *filter) read(dice *rand.Rand) string {
	return oneOf(dice, "BF.CHECK filter ", "BF.EXISTS filter ", "GETORLOCK unfilled LOCK 1h FILTER filter ") + f.items(dice, 1)
}

func (f *filter) use(c *client) {
	switch build := f.builds.pick(c.dice); c.dice.IntN(8) {
	case 0:
		if id := c.do(f, "BF.REBUILD BEGIN filter "+filterError+" "+filterCapacity); id != "" {
			f.builds.add(id)
		}
	case 1:
		c.do(f, "BF.REBUILD ADD filter "+build+" "+f.items(c.dice, 3))
	case 2:
		c.do(f, "BF.REBUILD "+oneOf(c.dice, "COMMIT", "COMMIT", "COMMIT", "ABORT")+" filter "+build)
	case 3, 4:
		c.read(f, f.read(c.dice))
	default:
		c.do(f, "BF.ADD filter "+f.items(c.dice, 1))
	}
}
