package diagnose

import (
	"slices"
	"time"
)

const (
	maxIncidents = 10
	maxPoints    = 600 // five minutes
	maxExamples  = 512
)

// An incident is findings of one kind, with no gap of a Span between them.
type incident struct {
	first, last int64
	peak        finding
	usualLoads  float64 // per second, as it began
}

// A Point is one tick's traffic, per second.
type Point struct {
	At           time.Time
	Reads, Loads float64
}

// state is what a Judge carries from one tick to the next.
type state struct {
	usual     usual
	previous  Tick
	incidents []incident
}

// A Judge follows a cluster's ticks. Its zero value is ready.
type Judge struct {
	settled state // as of the last tick that is too old to change
	points  []Point
}

// A Judgement is a Judge's view at one moment.
type Judgement struct {
	Now    time.Time
	Points []Point

	state
	current [Kinds]*finding // the peak within the span, with all its examples
	recent  Tick            // the whole span
}

// Judge takes in what the nodes report, which should go back more than a Span.
func (j *Judge) Judge(now time.Time, reported []Tick) *Judgement {
	ticks, open := map[int64]Tick{}, TickAt(now)
	for _, t := range reported {
		ticks[t.Index] = ticks[t.Index].Merge(t)
	}
	at := func(i int64) Tick { return ticks[i].Merge(Tick{Index: i}) }

	if j.settled.usual.weight == 0 {
		j.settled.usual = assumed()
	}
	for i := max(j.settled.previous.Index+1, open-2*Span); i <= open-Span; i++ {
		j.settled.step(at(i))
		j.points = append(j.points[max(len(j.points)-maxPoints, 0):], point(at(i)))
	}

	out := &Judgement{Now: now, state: j.settled, Points: slices.Clone(j.points)}
	out.incidents = slices.Clone(out.incidents)
	for i := open - Span + 1; i <= open; i++ {
		for _, f := range out.step(at(i)) {
			out.add(f)
		}
		out.recent = out.recent.Merge(at(i))
		if i < open {
			out.Points = append(out.Points, point(at(i)))
		}
	}
	return out
}

func point(t Tick) Point {
	return Point{startOf(t.Index), t.Reads / TickTime.Seconds(), t.Loads / TickTime.Seconds()}
}

// step judges the second that ends with t. It learns only from that second's first
// half, or the start of an incident would pass for normal.
func (s *state) step(t Tick) []finding {
	second := s.previous.Merge(t)
	wave := s.latest(Avalanche)
	found := examine(&second, &s.usual, wave != nil && t.Index-wave.last <= Span)
	for _, f := range found {
		s.record(f, &second, t.Index)
	}
	s.usual.learn(&s.previous, len(found) == 0)
	s.previous = t
	return found
}

func (s *state) record(f finding, second *Tick, tick int64) {
	if in := s.latest(f.kind); in != nil && tick-in.last <= Span {
		in.last = tick
		in.peak = worse(in.peak, f)
		return
	}
	kept := s.incidents[max(len(s.incidents)-maxIncidents+1, 0):]
	s.incidents = append(kept, incident{tick, tick, f, s.usual.known * (second.Hits + second.known())})
}

func (s *state) latest(kind Kind) *incident {
	for i := range slices.Backward(s.incidents) {
		if s.incidents[i].peak.kind == kind {
			return &s.incidents[i]
		}
	}
	return nil
}

func (j *Judgement) add(f finding) {
	if old := j.current[f.kind]; old != nil {
		examples := slices.Concat(f.examples, old.examples)
		f = worse(*old, f)
		f.examples = examples[:min(len(examples), maxExamples)]
	}
	j.current[f.kind] = &f
}

// worse returns the finding with the higher rate, and the deeper loss of quorum in either.
func worse(old, f finding) finding {
	cutOff := deeper(old.cutOff, f.cutOff)
	if old.rate > f.rate {
		f = old
	}
	f.cutOff = cutOff
	return f
}

// Has reports whether the verdict includes a kind.
func (j *Judgement) Has(kind Kind) bool { return j.current[kind] != nil }
