package monitoring

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/frame"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/monitor"
)

const stepTime = 10 * time.Millisecond

// A world is the real machine and monitors on a clock of its own, with applications
// and an origin that are modelled. Its nodes share the machine, as those of a
// cluster share their state, and each sees its own part of the traffic.
type world struct {
	t       *testing.T
	rand    *rand.Rand
	now     time.Time
	steps   int
	machine *machine.Machine
	table   *commands.Table
	nodes   []node

	plain   bool          // the application knows only GET and SET
	delay   time.Duration // the origin's mean
	streams []stream
	later   map[int][]func() // by step

	loads, retries int
}

type node struct {
	*monitor.Monitor
	session  *machine.Session
	recorder *monitor.Recorder
}

// A stream is something that happens at a rate per second.
type stream struct {
	rate float64
	do   func()
}

// A row is what the origin has for a key.
type row struct {
	value string
	ttl   time.Duration // 0 if it has none, and the application then stores nothing
}

func newWorld(t *testing.T, r *rand.Rand, nodes int) *world {
	w := &world{
		t: t, rand: r, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), later: map[int][]func(){},
		machine: machine.New(machine.Options{}), table: commands.NewTable(machine.Families()),
	}
	t.Cleanup(w.machine.Close)
	for range nodes {
		m := monitor.New(w.machine, func() time.Time { return w.now })
		w.nodes = append(w.nodes, node{m, w.machine.NewSession(nil), m.Recorder()})
	}
	w.apply()
	return w
}

func (w *world) apply(writes ...machine.Write) {
	// The writes come from the machine's own sessions, so it knows all that they hold.
	_ = w.machine.Apply(machine.Stamp{Micros: w.now.UnixMicro(), Seed: w.rand.Uint64(), Rules: rules.Latest}, writes)
}

// do sends a command to any node, and returns the lines of the reply.
func (w *world) do(words ...string) []string {
	return w.doOn(w.nodes[w.rand.IntN(len(w.nodes))], words)
}

func (w *world) doOn(n node, words []string) []string {
	req := commands.Request{Args: make([][]byte, len(words))}
	for i, word := range words {
		req.Args[i] = []byte(word)
	}
	req.Cmd, req.Err = w.table.Resolve(req.Args)
	reqs := []commands.Request{req}
	n.session.Out.Truncate(0)
	answered, _ := n.session.Read(reqs, w.now, commands.View{AtLogTime: true})
	reply := n.session.Out.Buf
	if answered == 0 {
		write := n.session.Pack(reqs)
		w.apply(write)
		reply = write.Result.Replies
	}
	n.recorder.Record(&n.session.Meter, &monitor.Run{Requests: reqs})
	if bytes.HasPrefix(reply, []byte("-")) {
		w.t.Fatalf("%q: %s", words, reply)
	}
	return strings.Fields(string(reply))
}

func (w *world) after(d time.Duration, do func()) {
	step := w.steps + 1 + int(d/stepTime)
	w.later[step] = append(w.later[step], do)
}

func (w *world) every(rate float64, do func()) { w.streams = append(w.streams, stream{rate, do}) }

// run lets time pass, with the ticks and assessments that a server would make.
func (w *world) run(d time.Duration) {
	for range d / stepTime {
		w.now, w.steps = w.now.Add(stepTime), w.steps+1
		if upkeep := w.machine.Upkeep(machine.Facts{Now: w.now}); upkeep != nil {
			w.apply(machine.Write{Payload: upkeep})
		}
		w.apply()
		if w.steps%int(diagnose.TickTime/stepTime) == 0 {
			for _, n := range w.nodes {
				n.Tick()
			}
		}
		if w.steps%int(time.Second/stepTime) == 0 {
			w.assess()
		}
		for _, do := range w.later[w.steps] {
			do()
		}
		delete(w.later, w.steps)
		for _, s := range w.streams {
			for range int(s.rate*stepTime.Seconds()*2*w.rand.Float64() + w.rand.Float64()) {
				s.do()
			}
		}
	}
}

func (w *world) assess() *monitor.Assessment {
	var reports [][]byte
	for _, n := range w.nodes[1:] {
		reports = append(reports, n.Report())
	}
	return w.nodes[0].Assess(reports)
}

func (w *world) diagnose() *diagnose.Diagnosis {
	return w.assess().Explain(w.machine, inventory.Take(w.machine), &diagnose.Node{Kept: w.nodes[0].Kept()})
}

func millis(d time.Duration) string { return fmt.Sprint(max(d.Milliseconds(), 1)) }

// store writes a row as the application does when nobody has asked for it.
func (w *world) store(key string, r row) { w.do("SET", key, r.value, "PX", millis(r.ttl)) }

func (w *world) query(then func()) {
	w.loads++
	w.after(time.Duration(float64(w.delay)*(0.5+w.rand.Float64())), then)
}

// read is the application's loop.
func (w *world) read(key string, r row) {
	if !w.plain {
		w.fetch(key, r, 20*time.Millisecond)
	} else {
		w.get(key, r, w.now)
	}
}

// get is a plain read. While AUTO holds it, it is read again every few steps.
func (w *world) get(key string, r row, arrived time.Time) {
	n := w.nodes[w.rand.IntN(len(w.nodes))]
	if w.holds(key) {
		n.session = w.machine.NewSession(nil) // each caller has a connection of its own
		reqs := w.table.Append(nil, [][]byte{[]byte("GET"), []byte(key)})
		_, next := n.session.Read(reqs, w.now, commands.View{AtLogTime: true})
		if next == commands.Waits && w.now.Sub(arrived) < n.session.Wait().Timeout {
			w.after(4*stepTime, func() { w.get(key, r, arrived) })
			return
		}
		n.session.Meter.Reset()
	}
	if w.doOn(n, []string{"GET", key})[0] == "$-1" {
		w.query(func() {
			if r.ttl != 0 {
				w.store(key, r)
			}
		})
	}
}

func (w *world) holds(key string) (auto bool) {
	w.machine.View(func(db *cachestore.Txn) {
		g := db.Guards().Of([]byte(key))
		auto = g != nil && g.Auto
	})
	return auto
}

func (w *world) fetch(key string, r row, pause time.Duration) {
	const lastPause = 640 * time.Millisecond
	switch reply := w.do("GETORLOCK", key); reply[2] {
	case "LOAD", "REFRESH":
		w.query(func() {
			if token := reply[len(reply)-1]; r.ttl == 0 || r.value == "null" {
				w.do("FILLABSENT", key, token)
			} else {
				w.do("FILL", key, token, r.value, "PX", millis(r.ttl))
			}
		})
	case "RETRY":
		if w.retries++; pause <= lastPause {
			w.after(pause, func() { w.fetch(key, r, 2*pause) })
		}
	}
}

// follow runs the commands of a diagnosis's cures, as redis-cli would split them,
// and returns the steps that are for a shell.
func (w *world) follow(advice []diagnose.Advice) (shell []string) {
	require.NotEmpty(w.t, advice)
	for _, a := range advice {
		for _, step := range a.Steps {
			for _, command := range step.Commands {
				args, err := frame.Split([]byte(command), nil)
				require.NoError(w.t, err)
				var words []string
				for _, arg := range args {
					words = append(words, string(arg))
				}
				w.do(words...)
			}
			if step.Shell != "" {
				shell = append(shell, step.Shell)
			}
		}
	}
	return shell
}
