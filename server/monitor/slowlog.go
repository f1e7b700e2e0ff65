package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
)

const (
	// MaxSlowEntries bounds slowlog-max-len.
	MaxSlowEntries = 10_000

	maxSlowArgs  = 32
	maxSlowBytes = 128 // of each
	maxSpikes    = 160
)

// A SlowLog keeps the commands that took long, for SLOWLOG and LATENCY.
type SlowLog struct {
	// These are Redis's settings: slowlog-log-slower-than, in microseconds and off
	// below 0; latency-monitor-threshold, in milliseconds and off at 0; slowlog-max-len.
	SlowerThan, SpikeOver, MaxLen atomic.Int64

	mu      sync.Mutex
	next    int64
	entries []SlowEntry // oldest first
	spikes  []Spike
	worst   time.Duration
}

// A SlowEntry is one slow command.
type SlowEntry struct {
	ID         int64
	At         time.Time
	Took       time.Duration
	Args       []string
	Addr, Name string // the client's
}

// A Spike is the longest run of commands in one second.
type Spike struct {
	At   time.Time
	Took time.Duration
}

func newSlowLog() *SlowLog {
	l := new(SlowLog)
	l.SlowerThan.Store(10_000)
	l.MaxLen.Store(128)
	return l
}

func (l *SlowLog) slow(took time.Duration) bool {
	limit := l.SlowerThan.Load()
	return limit >= 0 && took.Microseconds() >= limit
}

func (l *SlowLog) spiked(took time.Duration) bool {
	limit := l.SpikeOver.Load()
	return limit > 0 && took.Milliseconds() >= limit
}

// Wants reports whether a run that took this long is for Add.
func (l *SlowLog) Wants(took time.Duration) bool { return l.slow(took) || l.spiked(took) }

// Add takes a run of commands, with an entry that has all but their arguments. Only
// the run was timed. If it was slow even when shared out, each command is logged;
// if not, the likeliest cause is, with a note of the rest.
func (l *SlowLog) Add(reqs []commands.Request, run SlowEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spiked(run.Took) {
		l.spike(Spike{run.At.Truncate(time.Second), run.Took})
	}
	switch share := run.Took / time.Duration(len(reqs)); {
	case l.slow(share):
		for i := range reqs {
			run.Took, run.Args = share, shown(&reqs[i])
			l.log(run)
		}
	case l.slow(run.Took):
		suspect := slices.MaxFunc(reqs, bySuspicion)
		run.Args = append(shown(&suspect), fmt.Sprintf("... (timed with %d other commands)", len(reqs)-1))
		l.log(run)
	}
}

// bySuspicion ranks last the commands whose work is bounded by their arguments.
func bySuspicion(a, b commands.Request) int {
	rank := func(cmd *commands.Command) int {
		switch {
		case cmd.Family == "string" || cmd.Family == "load" || cmd.Family == "connection" || cmd.Family == "transactions":
			return 0
		case cmd.Keys.First != 0:
			return 1
		}
		return 2
	}
	return cmp.Or(rank(a.Cmd)-rank(b.Cmd), a.Size()-b.Size())
}

// shown cuts a command's arguments short, and leaves out any that may be a password.
func shown(req *commands.Request) (args []string) {
	for i, arg := range req.Args {
		switch {
		case i == maxSlowArgs-1 && len(req.Args) > maxSlowArgs:
			return append(args, fmt.Sprintf("... (%d more arguments)", len(req.Args)-i))
		case req.Cmd.IsSecret(i):
			args = append(args, "(redacted)")
		case len(arg) > maxSlowBytes:
			args = append(args, fmt.Sprintf("%s... (%d more bytes)", arg[:maxSlowBytes], len(arg)-maxSlowBytes))
		default:
			args = append(args, string(arg))
		}
	}
	return args
}

func (l *SlowLog) log(e SlowEntry) {
	e.ID, l.next = l.next, l.next+1
	l.entries = last(append(l.entries, e), int(l.MaxLen.Load()))
}

func (l *SlowLog) spike(s Spike) {
	l.worst = max(l.worst, s.Took)
	if n := len(l.spikes); n > 0 && l.spikes[n-1].At.Equal(s.At) {
		l.spikes[n-1].Took = max(l.spikes[n-1].Took, s.Took)
	} else {
		l.spikes = last(append(l.spikes, s), maxSpikes)
	}
}

func last[T any](all []T, n int) []T { return all[max(len(all)-n, 0):] }

// Entries returns the slow commands, the latest first.
func (l *SlowLog) Entries() []SlowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(last(l.entries, int(l.MaxLen.Load())))
	slices.Reverse(entries)
	return entries
}

// ResetEntries forgets the slow commands.
func (l *SlowLog) ResetEntries() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

// Spikes returns the last spikes, the oldest first, and the worst of all.
func (l *SlowLog) Spikes() ([]Spike, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.spikes), l.worst
}

// ResetSpikes forgets the spikes, and reports whether there were any.
func (l *SlowLog) ResetSpikes() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	had := len(l.spikes) > 0
	l.spikes, l.worst = nil, 0
	return had
}
