package guards

import (
	"cmp"
	"maps"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// MaxTickets bounds the plain misses that wait in a guard's lines.
const MaxTickets = 10_000

// lines holds the plain misses that wait for room, under each cap of a guard. Room goes to the
// oldest ticket. In a race for it the leader's clients would always win, since they hear of a
// write first, and the others would all go to the origin together when their HOLD ends.
type lines struct {
	waiting map[scope][]ticket // in order of token
	tickets int
}

type ticket struct {
	token uint64
	until int64
}

func (ls *lines) find(s scope, token uint64) (int, bool) {
	return slices.BinarySearchFunc(ls.waiting[s], token, func(t ticket, token uint64) int { return cmp.Compare(t.token, token) })
}

// ahead counts the tickets that go before l, up to limit. They never go before a load with a token.
func (ls *lines) ahead(s scope, l *Load, limit int, now int64) (n int) {
	if !l.Plain {
		return 0
	}
	for _, t := range ls.waiting[s] {
		if n == limit || l.Ticket != 0 && t.token >= l.Ticket {
			break
		}
		if now < t.until {
			n++
		}
	}
	return n
}

// nth returns the token of the n'th ticket, counting from 1, or 0.
func (ls *lines) nth(s scope, n int, now int64) uint64 {
	for _, t := range ls.waiting[s] {
		if now >= t.until {
			continue
		}
		if n <= 1 {
			return t.token
		}
		n--
	}
	return 0
}

func (ls *lines) add(s scope, t ticket) {
	if i, found := ls.find(s, t.token); !found {
		ls.keep(s, slices.Insert(ls.waiting[s], i, t))
	}
}

func (ls *lines) remove(s scope, token uint64) {
	if i, found := ls.find(s, token); found {
		ls.keep(s, slices.Delete(ls.waiting[s], i, i+1))
	}
}

func (ls *lines) prune(now int64) {
	for s, line := range ls.waiting {
		ls.keep(s, slices.DeleteFunc(line, func(t ticket) bool { return now >= t.until }))
	}
}

func (ls *lines) keep(s scope, line []ticket) {
	ls.tickets += len(line) - len(ls.waiting[s])
	switch {
	case len(line) == 0:
		delete(ls.waiting, s)
	case ls.waiting == nil:
		ls.waiting = map[scope][]ticket{s: line}
	default:
		ls.waiting[s] = line
	}
}

func (ls *lines) clone() (c lines) {
	for s, line := range ls.waiting {
		c.keep(s, slices.Clone(line))
	}
	return c
}

func (ls *lines) encode(e *object.Encoder) {
	encodeAll(e, slices.Sorted(maps.Keys(ls.waiting)), func(s scope) {
		e.Uint(uint64(s))
		encodeAll(e, ls.waiting[s], func(t ticket) {
			e.Uint(t.token)
			e.Int(t.until)
		})
	})
}

func decodeLines(d *object.Decoder) (ls lines) {
	for range times(d, 2*MaxTickets) {
		s := scope(d.Uint())
		ls.keep(s, decodeAll(d, 2*MaxTickets, func() ticket { return ticket{d.Uint(), d.Int()} }))
	}
	return ls
}

// A Gate is one cap that a plain miss has to pass, with its line: a guard's EACH, or its
// MAXLOADS and RATE together.
type Gate struct {
	Guard *Guard
	scope scope
}

// Gates returns l's gates, narrowest first. A miss lines up at a gate only when it has passed
// those before, so that one tenant's flood stays in that tenant's line.
func (g *Guard) Gates(l *Load) (gates []Gate) {
	if g.Each != 0 {
		gates = append(gates, Gate{g, g.scopeOf(l)})
	}
	if g.MaxLoads != 0 || g.Rate != 0 {
		gates = append(gates, Gate{g, wholeGuard})
	}
	return gates
}

// Shut reports whether the gate has no room for l.
func (gt Gate) Shut(l *Load, now int64, work func(steps int)) bool {
	return gt.Guard.fullIn(gt.scope, l, now, work)
}

// InLine reports whether l has its ticket at the gate.
func (gt Gate) InLine(l *Load) bool {
	_, found := gt.Guard.lines.find(gt.scope, l.Ticket)
	return found
}

// Crowded reports whether the gate takes no more tickets.
func (gt Gate) Crowded() bool { return gt.Guard.lines.tickets >= MaxTickets }

// Join puts l's ticket in line, until l.Until.
func (gt Gate) Join(l *Load, now int64) {
	gt.Guard.sweep(now)
	if !gt.Crowded() {
		gt.Guard.lines.add(gt.scope, ticket{l.Ticket, l.Until})
	}
}

// Leave takes l's ticket out of the line.
func (gt Gate) Leave(l *Load) { gt.Guard.lines.remove(gt.scope, l.Ticket) }

// Next returns the last ticket that there is a place for, or 0. After a place has been given
// up, that is the one whose turn has just come.
func (gt Gate) Next(now int64) uint64 {
	g, s := gt.Guard, gt.scope
	limit := g.limitOf(s)
	if limit == 0 || len(g.lines.waiting[s]) == 0 {
		return 0
	}
	return g.lines.nth(s, limit-g.tokens.places.count(s, now)-g.plain.places.count(s, now), now)
}

// ForgetPlain ends the places and the tickets of all plain misses.
func (g *Guard) ForgetPlain() { g.plain.places, g.lines = places{}, lines{} }
