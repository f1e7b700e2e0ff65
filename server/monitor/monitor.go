// Package monitor keeps a node's figures, and joins them with the other nodes' for
// a diagnosis. It only ever reads the machine, so nothing here can reach the
// replicated state.
package monitor

import (
	"bytes"
	"encoding/gob"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/diagnose"
)

// sampleSize bounds the reads, and the misses, that one tick keeps.
const sampleSize = 1024

// A Monitor watches one node.
type Monitor struct {
	Slow *SlowLog

	machine   *machine.Machine
	now       func() time.Time
	recorders []*Recorder
	handedOut atomic.Uint64
	id        uint64 // tells its reports from those of other nodes
	kept      *kept

	mu            sync.Mutex
	collected     time.Time
	counts        Counts // as of then,
	lapses        uint64 // with the keys that had expired or been evicted
	reads, misses sample
	top           sketch
	ticks         []*tick
	throttled     map[guardName]time.Time // when each guard last turned a caller away

	judging   sync.Mutex
	judge     diagnose.Judge
	reported  map[uint64][]diagnose.Tick // each node's latest, by its id
	incidents [diagnose.Kinds]Incidents
}

// New returns a monitor that tells the time by the keyspace's clock.
func New(machine *machine.Machine, now func() time.Time) *Monitor {
	m := &Monitor{
		Slow: newSlowLog(), machine: machine, now: now, collected: now(),
		reads: newSample(sampleSize), misses: newSample(sampleSize),
		top: sketch{keys: map[diagnose.ID]*tally{}}, throttled: map[guardName]time.Time{},
		id: rand.Uint64(), kept: &kept{pollers: map[pollerName]*poller{}}, reported: map[uint64][]diagnose.Tick{},
	}
	for range runtime.GOMAXPROCS(0) {
		m.recorders = append(m.recorders, &Recorder{totals: newTotals(), reads: newSample(sampleSize / 2), misses: newSample(sampleSize), kept: m.kept})
	}
	return m
}

// Recorder returns one for a new connection.
func (m *Monitor) Recorder() *Recorder {
	return m.recorders[m.handedOut.Add(1)%uint64(len(m.recorders))]
}

// Totals adds the recorders up.
func (m *Monitor) Totals() *Totals {
	sum := newTotals()
	for _, r := range m.recorders {
		r.mu.Lock()
		sum.add(&r.totals)
		r.mu.Unlock()
	}
	return &sum
}

// Tick must be called as each diagnose.TickTime begins.
func (m *Monitor) Tick() {
	m.kept.tick()
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	m.collect(now)
	// A value with a short ttl must be seen while it is there.
	m.lookUp(m.ticks[len(m.ticks)-1], now)
}

// NoteCutOff records that this node has no quorum now.
func (m *Monitor) NoteCutOff(cut *diagnose.CutOff) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.collect(m.now())
	m.openTick().exact.CutOff = cut
}

// CommandRate is the commands per second, over the last whole ticks.
func (m *Monitor) CommandRate() (rate float64) {
	const ticks = 3
	m.mu.Lock()
	defer m.mu.Unlock()
	open := diagnose.TickAt(m.collected)
	for _, t := range m.ticks {
		if age := open - t.exact.Index; age > 0 && age <= ticks {
			rate += t.exact.Commands / (ticks * diagnose.TickTime).Seconds()
		}
	}
	return rate
}

// A report is what a node tells the others.
type report struct {
	Node     uint64 // 0 from release 0.1.0
	Ticks    []diagnose.Tick
	Top, Hot []TopKey
}

func (m *Monitor) report() report {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	m.collect(now)
	m.top.advance(now)
	return report{m.id, m.review(now), m.top.top(now), m.top.hot()}
}

// Report is this node's part of another's Assess.
func (m *Monitor) Report() []byte {
	var b bytes.Buffer
	_ = gob.NewEncoder(&b).Encode(m.report()) // it has nothing that gob refuses
	return b.Bytes()
}

// An Assessment is the whole cluster's traffic, as far as the nodes answered.
type Assessment struct {
	*diagnose.Judgement
	Top   []TopKey // over the last minute
	Hot   []TopKey // over the last HotTime
	Nodes int
}

// Assess judges this node's traffic together with the reports of the others. It
// must be called every second, or incidents pass unrecorded.
func (m *Monitor) Assess(others [][]byte) *Assessment {
	m.judging.Lock()
	defer m.judging.Unlock()
	all, nodes := m.report(), 1
	for _, encoded := range others {
		var r report
		if gob.NewDecoder(bytes.NewReader(encoded)).Decode(&r) != nil {
			continue
		}
		nodes++
		all.Top = append(all.Top, r.Top...)
		all.Hot = append(all.Hot, r.Hot...)
		for i := range r.Ticks {
			r.Ticks[i].CutOff = nil // each node speaks for itself
		}
		if r.Node == 0 {
			all.Ticks = append(all.Ticks, r.Ticks...)
		} else {
			m.reported[r.Node] = r.Ticks
		}
	}
	now := m.now()
	j := m.judge.Judge(now, append(all.Ticks, m.othersTicks(now)...))
	m.noteVerdict(j)
	return &Assessment{j, mergeTop(all.Top), mergeTop(all.Hot), nodes}
}

// othersTicks returns the ticks that the other nodes have last reported. Those of a node
// that has died stay, or its last seconds would vanish when they are judged anew.
func (m *Monitor) othersTicks(now time.Time) (all []diagnose.Tick) {
	for node, ticks := range m.reported {
		if len(ticks) == 0 || ticks[len(ticks)-1].Index <= diagnose.TickAt(now)-keptTicks {
			delete(m.reported, node)
		}
		all = append(all, ticks...)
	}
	return all
}

// Incidents are those of one kind, as the assessments have seen them.
type Incidents struct {
	Active bool
	Begun  uint64
}

// Incidents returns them for each kind.
func (m *Monitor) Incidents() [diagnose.Kinds]Incidents {
	m.judging.Lock()
	defer m.judging.Unlock()
	return m.incidents
}

func (m *Monitor) noteVerdict(j *diagnose.Judgement) {
	for kind := range diagnose.Kinds {
		in := &m.incidents[kind]
		if j.Has(kind) && !in.Active {
			in.Begun++
		}
		in.Active = j.Has(kind)
	}
}
