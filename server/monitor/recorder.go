package monitor

import (
	"sync"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/diagnose"
)

// A Recorder collects the meters of some of the connections. There is one for each
// processor, so that its lock is seldom contended.
type Recorder struct {
	mu            sync.Mutex
	totals        Totals
	reads, misses sample
	kept          *kept
}

// A Run is what a connection has done since it last recorded anything.
type Run struct {
	Requests []commands.Request // answered together
	Took     time.Duration      // without the time that they waited
	Waited   time.Duration      // for another caller's load
	In, Out  int                // bytes
	Library  string             // the client's, if it has named one
}

// Record counts a run, and empties the session's meter.
func (r *Recorder) Record(m *meter.Meter, run *Run) {
	r.mu.Lock()
	t := &r.totals
	t.Counts[Hits] += uint64(m.Hits) + uint64(m.HitReplies)
	t.Counts[replies+Counter(cachestore.Hit)] += uint64(m.HitReplies)
	t.Counts[BytesIn] += uint64(run.In)
	t.Counts[BytesOut] += uint64(run.Out)
	r.countCalls(run.Requests, run.Took)
	if run.Waited > 0 {
		t.WaitTime.observe(run.Waited, len(run.Requests))
	}
	for notes, i := m.Notes(), 0; i < len(notes); i++ {
		r.note(&notes[i], m.Key(&notes[i]), run.Library)
		r.kept.note(m, &notes[i])
	}
	for c := range m.Checks() {
		t.countFilter(c.DB, c.Filter, FilterCounts{Checks: uint64(c.All), Rejections: uint64(c.Rejected)})
	}
	stride := r.reads.stride
	r.mu.Unlock()
	m.Reset()
	m.SetStride(stride)
}

func (r *Recorder) countCalls(reqs []commands.Request, took time.Duration) {
	if len(reqs) == 0 {
		return
	}
	share := took / time.Duration(len(reqs))
	for n := 0; len(reqs) > 0; reqs = reqs[n:] {
		cmd := reqs[0].Cmd
		for n = 1; n < len(reqs) && reqs[n].Cmd == cmd; {
			n++
		}
		if cmd != nil {
			stats := r.totals.command(cmd.ID)
			stats.Name, stats.Time = cmd.Name, stats.Time+share*time.Duration(n)
			stats.Latency.observe(took, n)
			r.totals.Counts[Commands] += uint64(n)
		}
	}
}

func (r *Recorder) note(n *meter.Note, key []byte, library string) {
	t, c := &r.totals, &r.totals.Counts
	d := draw{ID: diagnose.ID{DB: int(n.DB), Hash: n.Hash}, key: key, weight: max(n.N, 1), library: library}
	switch n.Kind {
	case meter.Sample:
		r.reads.add(d)
	case meter.Miss:
		c[Misses]++
		c[PlainMisses]++
		d.role, d.plain = gotNull, true
		if n.Granted {
			d.role = claimed
		}
		r.misses.add(d)
	case meter.Held:
		c[HeldReads]++
		if n.Cause == cachestore.Throttled {
			d.role, d.plain = throttled, true
			r.misses.add(d)
		}
	case meter.NoKey:
		c[Misses]++
	case meter.Decided:
		c[replyOf(n)]++
		r.decision(n, d)
	case meter.Guarded:
		d.plain = true
		r.decision(n, d)
	case meter.Parked:
		r.decision(&meter.Note{Status: cachestore.Retry, Cause: cachestore.Locked}, d)
	case meter.Woken:
		c[replyOf(n)] += uint64(n.N)
	case meter.Filled:
		c[Fills]++
		t.LoadTime.observe(time.Duration(n.N)*time.Microsecond, 1)
	case meter.Refused:
		c[RefusedFills]++
	case meter.Failed:
		c[FailedLoads]++
	case meter.TagsChanged:
		c[TagInvalidations] += uint64(n.N)
	case meter.Purged:
		c[Purges]++
		c[PurgedKeys] += uint64(n.N)
	case meter.FalsePositive:
		t.countFilter(d.DB, key, FilterCounts{FalsePositives: 1})
	case meter.Error, meter.Rejection:
		t.countError(key)
		if n.N >= 0 && n.Kind == meter.Error {
			t.command(int(n.N)).Failed++
		} else if n.N >= 0 {
			t.command(int(n.N)).Rejected++
		}
	}
}

func replyOf(n *meter.Note) Counter {
	switch {
	case !n.Trouble:
		return replies + Counter(n.Status)
	case n.Cause == cachestore.Overloaded:
		return OverloadedReplies
	}
	return OriginDownReplies
}

// decision counts the reads that found no fresh value, and what came of that.
func (r *Recorder) decision(n *meter.Note, d draw) {
	c, callers := &r.totals.Counts, uint64(d.weight)
	switch {
	case n.Status == cachestore.Absent:
		c[AbsentReads] += callers
	case n.Status == cachestore.Stale || n.Status == cachestore.Refresh && !d.plain:
		c[Hits] += callers
	default:
		c[Misses] += callers
	}
	c[saved+Counter(n.Cause)] += callers

	switch {
	case n.Granted:
		c[LoadsGranted]++
		if n.Status == cachestore.Refresh {
			d.role = refreshed
		}
	case n.Cause == cachestore.Throttled:
		d.role = throttled
	case n.Cause == cachestore.Locked && n.Status == cachestore.Retry:
		c[Contended] += callers
		d.role = waited
	default:
		return
	}
	r.misses.add(d)
}
