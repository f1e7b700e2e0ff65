// Package machine is the replicated state machine. A driver, Raft or Direct, gives it log
// entries to Apply, and each client has a Session through which it reads.
package machine

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/lanes"
	"github.com/corral-cache/corral/commands/redis"
	"github.com/corral-cache/corral/commands/script"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/commands/stampede"
	"github.com/corral-cache/corral/commands/suspend"
)

// Options are a node's own choices. The leader's reach the others through the log.
type Options struct {
	MaxMemory int64 // 0 for no limit
	Capacity  int64 // see Memory
	Evict     cachestore.Policy
	Log       *slog.Logger
}

// A Machine is the replicated state, and the commands that act on it. One writer
// calls Apply; any number of Sessions read beside each other.
type Machine struct {
	commands.Host
	options Options
	clock   Clock

	mu       sync.RWMutex
	lanes    lanes.Lanes[struct{}] // taken by a reader that holds mu
	store    *cachestore.Store
	observer Observer
	writer   writer

	loading atomic.Bool // changed under mu
	loaded  signal.Broadcast

	snapshotting sync.Mutex // held from Snapshot to Release
	upkeep       upkeep
}

// writer is what Apply reuses from one entry to the next.
type writer struct {
	view     cachestore.Txn // for the Observer
	call     commands.Call
	args     [][]byte
	requests [warmBatch]commands.Request
	hints    hints
	rights   keptRights
	discard  Result // for the writes of other nodes
	spent    int    // steps, by the present batch
}

// An Observer hears of changes as they are applied. It is called with the
// machine locked, so it must be quick and must not call the machine.
type Observer interface {
	// Listening is asked before each entry, and spares the rest when false.
	Listening() bool
	// Changed follows each command or transaction. The owner is that of the
	// Session that sent it, if that is on this node.
	Changed(changes []cachestore.Change, owner any, keys *cachestore.Txn)
	// EndEntry follows the last changes of an entry.
	EndEntry()
	// Replaced follows a snapshot's restore, which may have changed anything.
	Replaced()
	// Receivers counts those on this node who would get a message.
	Receivers(event string, channel []byte) int
}

// New returns an empty machine.
func New(options Options) *Machine {
	m := &Machine{options: options, store: cachestore.New()}
	m.Table, m.Scripts, m.Log = commands.NewTable(Families()), script.NewEngine(), cmp.Or(options.Log, slog.Default())
	m.clock.started, m.clock.log, m.clock.slept = time.Now(), m.Log, suspend.Total
	m.clock.Lead()
	m.lanes = newLanes()
	m.SetRules(m.store.Rules())
	m.writer.call.Host = &m.Host
	m.writer.call.DB.Writable, m.writer.call.DB.Rand = true, rand.New(&m.writer.call.Random)
	m.writer.call.DB.Checked = m.writer.call.CountCheck
	m.upkeep.evict = func(v cachestore.Victim) bool { return m.upkeep.take(evictStep, v) }
	return m
}

// Observe sets the machine's one observer.
func (m *Machine) Observe(o Observer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observer, m.Receivers = o, o.Receivers
}

// View lets look read the store, as of the log's time. It holds the writer up,
// so it should be quick.
func (m *Machine) View(look func(db *cachestore.Txn)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	keys := &cachestore.Txn{Rand: rand.New(freeRandom{})}
	m.openView(keys)
	look(keys)
}

func (m *Machine) openView(keys *cachestore.Txn) {
	keys.Now = m.store.Now()
	keys.Open(m.store, 0)
}

// freeRandom is for reads, whose choices no other node has to repeat.
type freeRandom struct{}

func (freeRandom) Uint64() uint64 { return rand.Uint64() }

// Apply runs one log entry. With no writes, it only moves the log's time.
// After an error, which is a rules.UnknownError, the machine must not be used.
func (m *Machine) Apply(stamp Stamp, writes []Write) error {
	if err := stamp.Rules.Check(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.store.Advance(stamp.Micros, stamp.Seed, stamp.Rules)
	m.SetRules(m.store.Rules())
	m.store.SetOffset(stamp.Offset)
	m.clock.saw(m.store)
	m.store.RecordChanges(m.observer != nil && m.observer.Listening())
	m.writer.call.Random.BeginEntry(stamp.Seed, m.store.Micros())
	m.writer.spent = 0
	for writes := range slices.Chunk(writes, warmBatch) {
		if len(writes) > 2 {
			m.warmWrites(writes)
		}
		for _, w := range writes {
			if m.postpones(w) {
				continue
			}
			if err := m.apply(w); err != nil {
				return err
			}
		}
	}
	m.store.Compact()
	if m.observer != nil {
		m.observer.EndEntry()
	}
	return nil
}

// postpones reports whether w is left for a later entry, since its batch has had its turn.
// It would not do to let readers in between two writes: a read must wait for the whole
// entry, once that is committed.
//
// A client's write is also left while eviction catches up, in place of an OOM.
func (m *Machine) postpones(w Write) bool {
	if w.OpensBatch {
		m.writer.spent = 0
	}
	over := m.writer.spent > rules.BatchSteps && m.store.Rules() >= rules.V2
	if m.store.AwaitsEviction() && !w.steersEviction() {
		over = true
	}
	if w.Result != nil {
		w.Result.Postponed = over
	}
	return over
}

// Checksum sums up all that has been applied since the cluster left rules 1, and is 0
// until then. Nodes that have applied the same entries agree on it. Only the goroutine
// that calls Apply and Restore may call it.
func (m *Machine) Checksum() uint64 { return m.store.Checksum.Sum() }

func (m *Machine) apply(w Write) (err error) {
	c, p := &m.writer.call, payload(w.Payload)
	kind := p.byte()
	if kind == upkeepPayload {
		c.Client = nil
		defer m.publish()
		return m.applyUpkeep(p)
	}
	c.Rights = nil
	if kind == rightsPayload {
		c.Rights, err = m.writer.rights.decode(p.bytes())
		if err != nil {
			return err
		}
		kind = p.byte()
	}
	result := w.Result
	if result == nil {
		result = &m.writer.discard
		*result = Result{Replies: result.Replies[:0]}
	}
	c.DB.Open(m.store, int(p.byte())%cachestore.Databases)
	c.DB.Now, c.DB.Local = m.store.Now(), w.Result != nil
	c.RESP3, c.Buf = p.byte() == 3, result.Replies
	c.Client, c.Atomic = result.session.client(), kind == transactionPayload

	c.DB.Steps = 0
	switch kind {
	case optionPayload:
		m.store.SetOption(p.bytes(), p.bytes())
	case purgePayload:
		result.Count = p.purgeStep().Apply(&c.DB)
	case watchPayload:
		m.applyWatch(p, result)
	case commandsPayload:
		m.applyCommands(p, w.requests, w.Result)
	case transactionPayload:
		if m.unwatch(&p, result) {
			m.applyCommands(p, w.requests, w.Result)
		}
	default:
		return rules.Unknown("a payload of kind %d", kind)
	}
	m.writer.spent += c.DB.Steps
	m.publish()
	result.Replies, result.db = c.Buf, c.DB.Index()
	c.Buf = nil
	if w.Result == nil && cap(result.Replies) > keptBuffer {
		result.Replies = nil
	}
	return nil
}

// applyCommands runs the commands in p, and then those that were not encoded.
func (m *Machine) applyCommands(p payload, rest []commands.Request, result *Result) {
	w, c := &m.writer, &m.writer.call
	c.BeginTurn()
	for len(p) > 0 && !c.TurnIsOver() {
		reqs := m.decode(&p)
		m.applyBatch(reqs, result)
		clear(w.args)
		clear(reqs)
	}
	for reqs := range slices.Chunk(rest, warmBatch) {
		if c.TurnIsOver() {
			break
		}
		m.applyBatch(reqs, result)
	}
	c.Args = nil
	if cap(w.args) > keptArgs {
		w.args = nil
	}
}

func (m *Machine) applyBatch(reqs []commands.Request, result *Result) {
	w, c := &m.writer, &m.writer.call
	warmed := warm(c, reqs, &w.hints)
	clear(w.hints[warmed:len(reqs)])
	for i := 0; i < len(reqs) && !c.TurnIsOver(); i++ {
		c.DB.Hint = w.hints[i]
		m.applyCommand(&reqs[i], result)
	}
}

// decode reads as many commands as can be warmed at once.
func (m *Machine) decode(p *payload) []commands.Request {
	w := &m.writer
	reqs := w.requests[:0]
	w.args = w.args[:0]
	for len(reqs) < cap(reqs) && len(*p) > 0 {
		start := len(w.args)
		w.args = p.args(w.args)
		if len(w.args) > start {
			reqs = m.Table.Append(reqs, w.args[start:len(w.args):len(w.args)])
		}
	}
	return reqs
}

func (m *Machine) applyCommand(req *commands.Request, result *Result) {
	c, next := &m.writer.call, commands.Answered
	began := c.Mark()
	c.Logged = req.Cmd
	c.View.NoHold = c.Client != nil && len(result.Outcomes) < result.session.followed
	if req.Err == nil {
		next = c.Reply(req.Cmd, req.Args)
	} else {
		c.Fail(req.Err)
	}
	if result == nil {
		c.Truncate(0)
	} else {
		result.Outcomes = append(result.Outcomes, Outcome{End: len(c.Buf), Waits: next == commands.Waits, Began: began})
	}
	if c.Atomic {
		return
	}
	m.publish()
	if m.store.AwaitsEviction() {
		c.EndTurn()
	}
}

func (m *Machine) publish() {
	if changes := m.store.TakeChanges(); len(changes) > 0 {
		var owner any
		if s := m.writer.call.Client; s != nil {
			owner = s.Owner
		}
		m.openView(&m.writer.view)
		m.observer.Changed(changes, owner, &m.writer.view)
	}
}

// Buffers that have grown past these sizes are let go after use.
const (
	keptBuffer  = 1 << 20
	keptPayload = 64 << 10
	keptArgs    = 1 << 14
)

// Families returns the commands of the state machine, in the manual's order.
func Families() []commands.Family { return append(stampede.Families(), redis.Families()...) }
