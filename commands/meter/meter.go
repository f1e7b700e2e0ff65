// Package meter records what one session's commands came to. It takes no lock and
// reads no clock: a hit is two additions, anything else is a note, and the server
// collects both after each run of commands.
//
// A command may run several times before it is answered: as a read, after a tick,
// in the log. Whoever drops an attempt rewinds the meter, so that it counts once.
package meter

import (
	"bytes"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corral-cache/corral/cachestore"
)

// MaxKey is how much of a key is kept, to name it by.
const MaxKey = 256

// A Kind says what a Note is about.
type Kind uint8

// The kinds.
const (
	Sample        Kind = iota // a read was drawn to stand for N
	Miss                      // a plain read of a string got null
	NoKey                     // another read found no key
	Decided                   // GETORLOCK had more to say than HIT
	Guarded                   // a guard decided what a plain read got
	Parked                    // N callers began to wait for a load
	Held                      // AUTO began to hold a plain read, which is counted again when it is answered
	Spared                    // a held read got its values, and so needs no query
	Woken                     // N callers got the answer to their wait
	Filled                    // a load ended well, after N microseconds
	Refused                   // a fill was refused
	Failed                    // a load failed
	TagsChanged               // a command deleted or invalidated N tags
	Purged                    // a command deleted or invalidated N keys under a prefix
	FalsePositive             // the filter, named as the key, passed an item that does not exist
	Error                     // the command whose ID is N failed, with the key as its code
	Rejection                 // as Error, but the command was not run
	ScriptBegan               // EVAL or one of its kin began, while MONITOR listens
	Scripted                  // a script ran the command that the key has, as MONITOR shows it
	Denied                    // a script was denied the key, which is a commands.Object of the kind N
)

// A Note is one event.
type Note struct {
	Kind Kind
	// These come from a cachestore.Decision.
	Status  cachestore.Status
	Cause   cachestore.Cause
	Granted bool
	Trouble bool // the reply was an error

	DB   uint8
	N    int64
	Hash uint64
	key  span

	Caller Caller
}

// A Caller describes one who found no fresh value.
type Caller struct {
	ID    uint64            // the hash of GETORLOCK's ID, or 0
	Tally *cachestore.Tally // of the key's guard, or nil
}

// A span is a place in Meter.text.
type span struct{ from, to int32 }

// A Mark is a Meter's counts at one moment.
type Mark struct {
	// Hits counts the plain reads that found a key, and HitReplies GETORLOCK's HITs.
	Hits, HitReplies   uint32
	checks, rejections uint32
	notes, gates       uint32
}

// A gate is a run of checks of one filter. It has the meter's counts at its start.
type gate struct {
	db                 int
	name               span
	checks, rejections uint32
}

// A Meter belongs to one session. Its zero value samples every read.
type Meter struct {
	Mark
	// Waiter is the caller whose command has last had to wait. It outlasts a Reset.
	Waiter Caller

	skip   int64 // the reads to pass over before the next sample
	stride int64 // the mean distance between samples
	log    []Note
	runs   []gate
	text   []byte
}

// Rewind forgets all that came after mark.
func (m *Meter) Rewind(mark Mark) {
	m.Mark, m.log, m.runs = mark, m.log[:mark.notes], m.runs[:mark.gates]
}

// Reset forgets everything, and lets go of what a large command has left behind.
func (m *Meter) Reset() {
	const keptNotes, keptText = 2048, 128 << 10
	m.Rewind(Mark{})
	if cap(m.log)+cap(m.runs) > keptNotes || cap(m.text) > keptText {
		m.log, m.runs, m.text = nil, nil, nil
	}
	m.text = m.text[:0]
}

// Pass counts a hit in one of the meter's two totals, unless that read would be Due.
func (m *Meter) Pass(hits *uint32) bool {
	if m.skip <= 0 {
		return false
	}
	m.skip--
	*hits++
	return true
}

// Due counts a read towards the next sample, and reports whether it is that one.
// The caller must then call Sample.
func (m *Meter) Due() bool {
	m.skip--
	return m.skip < 0
}

// Sample notes the read that was Due.
func (m *Meter) Sample(db int, hash uint64, key []byte) {
	m.Add(Note{Kind: Sample, DB: uint8(db), Hash: hash, N: max(m.stride, 1)}, key)
	m.draw()
}

// SetStride makes one read in n a sample.
func (m *Meter) SetStride(n int64) {
	if n != m.stride {
		m.stride = n
		m.draw()
	}
}

// draw is geometric. So every read has the same chance, whatever the pattern of
// the traffic, and a countdown can be abandoned without bias.
func (m *Meter) draw() {
	m.skip = 0
	if m.stride > 1 {
		m.skip = int64(rand.ExpFloat64() / -math.Log1p(-1/float64(m.stride)))
	}
}

// Add notes an event.
func (m *Meter) Add(n Note, key []byte) {
	n.key = m.keep(key[:min(len(key), MaxKey)])
	m.log = append(m.log, n)
	m.notes++
}

// AddWhole is Add for a text that is not cut. The meter stops taking those when it has more
// than anyone may leave unread.
func (m *Meter) AddWhole(n Note, text []byte) {
	const maxText = 32 << 20
	if len(m.text) < maxText {
		m.Add(n, nil)
		m.log[len(m.log)-1].key = m.keep(text)
	}
}

func (m *Meter) keep(text []byte) span {
	m.text = append(m.text, text...)
	return span{int32(len(m.text) - len(text)), int32(len(m.text))}
}

func (m *Meter) at(s span) []byte { return m.text[s.from:s.to] }

// GrantMisses marks the last n misses as those of a read that has claimed its keys.
func (m *Meter) GrantMisses(n int) {
	for i := len(m.log) - 1; i >= 0 && n > 0; i-- {
		if note := &m.log[i]; note.Kind == Miss || note.Kind == NoKey {
			note.Granted = true
			n--
		}
	}
}

// OnlyHits reports whether there have been plain reads, and all have found their keys.
func (m *Meter) OnlyHits() bool {
	return m.Hits > 0 && !slices.ContainsFunc(m.log, func(n Note) bool { return n.Kind == Miss || n.Kind == NoKey })
}

// Notes returns the events so far.
func (m *Meter) Notes() []Note { return m.log }

// Key returns a note's key, as it was kept.
func (m *Meter) Key(n *Note) []byte { return m.at(n.key) }

// Check counts one question to a filter.
func (m *Meter) Check(db int, filter []byte, rejected bool) {
	filter = filter[:min(len(filter), MaxKey)]
	if n := len(m.runs); n == 0 || m.runs[n-1].db != db || !bytes.Equal(m.at(m.runs[n-1].name), filter) {
		m.runs = append(m.runs, gate{db, m.keep(filter), m.checks, m.rejections})
		m.gates++
	}
	m.checks++
	if rejected {
		m.rejections++
	}
}

// Checks are some of the questions to one filter.
type Checks struct {
	DB            int
	Filter        []byte
	All, Rejected uint32
}

// Checks yields the questions to filters so far.
func (m *Meter) Checks() iter.Seq[Checks] {
	return func(yield func(Checks) bool) {
		end := gate{checks: m.checks, rejections: m.rejections}
		for _, g := range slices.Backward(m.runs) {
			if !yield(Checks{g.db, m.at(g.name), end.checks - g.checks, end.rejections - g.rejections}) {
				return
			}
			end = g
		}
	}
}
