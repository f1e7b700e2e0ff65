package model

import "time"

// A Span is a time that is known only to lie between two bounds. As a deadline,
// the zero Span is never.
type Span struct{ Earliest, Latest time.Duration }

var never Span

func (s Span) plus(d time.Duration) Span { return Span{s.Earliest + d, s.Latest + d} }

func (s Span) mayHavePassed(now Span) bool { return s != never && now.Latest >= s.Earliest }

func (s Span) hasPassed(now Span) bool { return s != never && now.Earliest > s.Latest }

// orSooner returns the first of two deadlines.
func (s Span) orSooner(other Span) Span {
	if s == never {
		return other
	}
	return Span{min(s.Earliest, other.Earliest), min(s.Latest, other.Latest)}
}

// expire forks each state whose deadline may or may not have passed. Once a reply
// has ruled out the side on which it has not, nothing brings that side back.
func expire[S any](states []S, now Span, deadline func(S) Span, pass func(*S)) (aged []S) {
	for _, state := range states {
		d := deadline(state)
		if !d.hasPassed(now) {
			aged = append(aged, state)
		}
		if d.mayHavePassed(now) {
			pass(&state)
			aged = append(aged, state)
		}
	}
	return aged
}
