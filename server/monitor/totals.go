package monitor

import (
	"cmp"
	"iter"
	"math/bits"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/server/inventory"
)

// A Counter names one of a node's totals.
type Counter int

// The counters.
const (
	Commands Counter = iota
	Errors
	OOMReplies
	BytesIn
	BytesOut

	Hits        // reads that got a value
	Misses      // reads that got none, apart from AbsentReads
	AbsentReads // reads of rows known not to exist

	LoadsGranted
	PlainMisses // nulls to GET and its like, each presumably a load
	HeldReads   // plain reads that AUTO kept waiting
	Fills
	RefusedFills
	FailedLoads
	Contended // callers with no value who found the lock taken

	TagInvalidations // tags that were deleted or invalidated
	Purges           // runs of PREFIX.DEL and PREFIX.INVALIDATE
	PurgedKeys       // the keys that they found with a value

	OriginDownReplies
	OverloadedReplies
	replies                                           // by cachestore.Status
	saved    = replies + Counter(cachestore.Absent+1) // by cachestore.Cause
	counters = saved + Counter(cachestore.Overloaded+1)
)

// Counts has a value for each Counter.
type Counts [counters]uint64

// A Labelled is one of a family of counts.
type Labelled struct {
	Label string
	N     uint64
}

// Replies counts GETORLOCK's replies, by status or error code.
func (c *Counts) Replies() (all []Labelled) {
	for status := range cachestore.Absent + 1 {
		all = append(all, Labelled{status.String(), c[replies+Counter(status)]})
	}
	return append(all, Labelled{"ORIGINDOWN", c[OriginDownReplies]}, Labelled{"OVERLOADED", c[OverloadedReplies]})
}

// Saved counts the reads that found no fresh value and were kept from the origin,
// by what kept them.
func (c *Counts) Saved() (all []Labelled) {
	for cause := cachestore.Marked; cause <= cachestore.Overloaded; cause++ {
		all = append(all, Labelled{CauseName(cause), c[saved+Counter(cause)]})
	}
	return all
}

// CauseName is a cause's label.
func CauseName(cause cachestore.Cause) string {
	return [...]string{
		cachestore.Marked: "marker", cachestore.Malformed: "match", cachestore.Filtered: "filter", cachestore.BackingOff: "backoff",
		cachestore.Broken: "breaker", cachestore.Locked: "lock", cachestore.Throttled: "budget", cachestore.Overloaded: "overload",
	}[cause]
}

// A Histogram counts durations. Bucket i has those up to 2^i microseconds, and the
// last one all longer ones too.
type Histogram struct {
	Buckets [28]uint64
	Count   uint64
	Sum     time.Duration
}

func (h *Histogram) observe(d time.Duration, n int) {
	h.Buckets[min(bits.Len64(uint64(max(d-1, 0)/time.Microsecond)), len(h.Buckets)-1)] += uint64(n)
	h.Count, h.Sum = h.Count+uint64(n), h.Sum+d*time.Duration(n)
}

// Cumulative yields each bucket's upper bound, with the count up to it.
func (h *Histogram) Cumulative() iter.Seq2[time.Duration, uint64] {
	return func(yield func(time.Duration, uint64) bool) {
		var below uint64
		for i, n := range h.Buckets {
			below += n
			if !yield(time.Microsecond<<i, below) {
				return
			}
		}
	}
}

func (h *Histogram) add(other *Histogram) {
	for i, n := range other.Buckets {
		h.Buckets[i] += n
	}
	h.Count, h.Sum = h.Count+other.Count, h.Sum+other.Sum
}

// CommandStats describe the calls of one command. Commands are timed a run at a
// time: each has the whole run for its Latency, and an equal share of it as Time.
type CommandStats struct {
	Name             string // empty until it has been run
	Failed, Rejected uint64
	Time             time.Duration
	Latency          Histogram
}

// A FilterName is a filter's database and name, cut to meter.MaxKey.
type FilterName struct {
	DB   int
	Name string
}

// FilterCounts count the questions to one filter.
type FilterCounts struct{ Checks, Rejections, FalsePositives uint64 }

const (
	maxErrorCodes = 128
	maxFilters    = 2 * inventory.MaxFilters
)

// Totals are all that a node has counted since its start.
type Totals struct {
	Counts
	LoadTime, WaitTime Histogram
	ByCommand          []CommandStats // by Command.ID
	ByError            map[string]uint64
	ByFilter           map[FilterName]*FilterCounts
	AllFilters         FilterCounts
}

func newTotals() Totals {
	return Totals{ByError: map[string]uint64{}, ByFilter: map[FilterName]*FilterCounts{}}
}

func (t *Totals) command(id int) *CommandStats {
	if id >= len(t.ByCommand) {
		t.ByCommand = append(t.ByCommand, make([]CommandStats, id+1-len(t.ByCommand))...)
	}
	return &t.ByCommand[id]
}

// Filter returns one filter's counts.
func (t *Totals) Filter(name FilterName) FilterCounts {
	return *cmp.Or(t.ByFilter[name], new(FilterCounts))
}

func (t *Totals) countError(code []byte) {
	t.Counts[Errors]++
	if string(code) == "OOM" {
		t.Counts[OOMReplies]++
	}
	if t.ByError[string(code)] > 0 || len(t.ByError) < maxErrorCodes {
		t.ByError[string(code)]++
	}
}

// countFilter starts all filters' counts again when there are too many names, most
// of which are then likely to be gone.
func (t *Totals) countFilter(db int, name []byte, n FilterCounts) {
	f := t.ByFilter[FilterName{db, string(name)}]
	if f == nil {
		f = new(FilterCounts)
		if len(t.ByFilter) >= maxFilters {
			clear(t.ByFilter)
		}
		t.ByFilter[FilterName{db, string(name)}] = f
	}
	f.add(n)
	t.AllFilters.add(n)
}

func (f *FilterCounts) add(n FilterCounts) {
	f.Checks, f.Rejections, f.FalsePositives = f.Checks+n.Checks, f.Rejections+n.Rejections, f.FalsePositives+n.FalsePositives
}

func (c *Counts) add(other *Counts) {
	for i, n := range other {
		c[i] += n
	}
}

func (t *Totals) add(other *Totals) {
	t.Counts.add(&other.Counts)
	t.LoadTime.add(&other.LoadTime)
	t.WaitTime.add(&other.WaitTime)
	for id := range other.ByCommand {
		from, to := &other.ByCommand[id], t.command(id)
		to.Name, to.Time = cmp.Or(to.Name, from.Name), to.Time+from.Time
		to.Failed, to.Rejected = to.Failed+from.Failed, to.Rejected+from.Rejected
		to.Latency.add(&from.Latency)
	}
	for code, n := range other.ByError {
		t.ByError[code] += n
	}
	for name, n := range other.ByFilter {
		t.ByFilter[name] = cmp.Or(t.ByFilter[name], new(FilterCounts))
		t.ByFilter[name].add(*n)
	}
	t.AllFilters.add(other.AllFilters)
}

// Subtract leaves what has been counted since an earlier call of Monitor.Totals, in
// all but ByFilter and the times of loads and waits.
func (t *Totals) Subtract(earlier *Totals) {
	for i, n := range earlier.Counts {
		t.Counts[i] -= n
	}
	for id := range earlier.ByCommand {
		from, to := &earlier.ByCommand[id], t.command(id)
		to.Failed, to.Rejected, to.Time = to.Failed-from.Failed, to.Rejected-from.Rejected, to.Time-from.Time
		for i, n := range from.Latency.Buckets {
			to.Latency.Buckets[i] -= n
		}
		to.Latency.Count, to.Latency.Sum = to.Latency.Count-from.Latency.Count, to.Latency.Sum-from.Latency.Sum
	}
	for code, n := range earlier.ByError {
		t.ByError[code] -= n
		if t.ByError[code] == 0 {
			delete(t.ByError, code)
		}
	}
	f := earlier.AllFilters
	t.AllFilters.add(FilterCounts{-f.Checks, -f.Rejections, -f.FalsePositives})
}
