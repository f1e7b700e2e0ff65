package model

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	forever           = time.Duration(math.MaxInt64)
	invalidatedWindow = 10 * time.Second
)

// Entry is the model of one cached key: its value, absent marker, tags, lock, tokens
// and back-off. Values are never empty, and durations carry their units.
//
// A command by prefix is not atomic, but it reaches each key at one moment. It must be of a
// prefix that the key has, and its count, which depends on other keys, is given as "OK".
func Entry() porcupine.Model { return of(entry{}) }

// UpgradedEntry is Entry for a cluster that starts on release 0.1.0. Until that is upgraded,
// a fill that is kept as stale outlasts its ttl. No client knows when exactly that ends.
func UpgradedEntry() porcupine.Model { return of(entry{facts: facts{upgraded: true}}) }

type entry struct {
	facts
	grants []grant // the tokens that can still fill, oldest first; never changed in place
}

type facts struct {
	value       value
	absentUntil Span
	markerTags  tagSet // these count only until then
	lock        lock
	backoff     backoff
	lastToken   uint64
	upgraded    bool
}

type value struct {
	text             string
	tags             tagSet
	stale            bool
	staleAt, dropsAt Span
	window           time.Duration
	lead             time.Duration // how long before staleAt a refresh may start
}

func (e entry) held() bool { return e.value.text != "" }

func (e entry) Equal(other entry) bool {
	return e.facts == other.facts && slices.Equal(e.grants, other.grants)
}

func (e entry) Age(now Span) []entry {
	states := expire([]entry{e}, now, func(e entry) Span { return e.value.dropsAt }, (*entry).drop)
	states = expire(states, now, func(e entry) Span { return e.value.staleAt }, (*entry).turnStale)
	states = expire(states, now, func(e entry) Span { return e.absentUntil }, func(e *entry) { e.absentUntil = never })
	states = expire(states, now, func(e entry) Span { return e.lock.until }, func(e *entry) { e.lock = lock{} })
	return expire(states, now, func(e entry) Span { return e.backoff.until }, func(e *entry) { e.backoff.until = never })
}

func (e *entry) drop() {
	if e.value = (value{}); e.lock.early {
		e.lock = lock{}
	}
}

func (e *entry) turnStale() {
	if e.value.staleAt == e.value.dropsAt {
		e.drop()
		return
	}
	e.value.stale, e.value.staleAt = true, never
}

func (e entry) Do(c Command, seen string, now Span) []outcome[entry] {
	reply := "OK"
	switch c[0] {
	case "GETORLOCK":
		return e.getOrLock(c, seen, now)
	case "GET":
		reply = cmp.Or(e.value.text, "nil")
	case "PEEK":
		reply = e.peek()
	case "SET":
		reply = e.set(c, now)
	case "SETLOGICAL":
		e.overwrite(aging(c[2], duration(c[3]), window(c, forever), now))
		e.value.tags = c.tags()
	case "DEL":
		reply = bit(e.held())
		e.overwrite(value{})
	case "PEXPIRE":
		reply = e.expireAfter(duration(c[2]+"ms"), now)
	case "INVALIDATE":
		reply = e.invalidate(now)
	case "TAG.LIST":
		reply = e.listTags()
	case "TAG.DEL", "TAG.FLUSH":
		e.deleteTags(c.tags())
	case "TAG.INVALIDATE":
		e.invalidateTags(c.tags(), now)
	case "PREFIX.DEL":
		e.overwrite(value{})
	case "PREFIX.INVALIDATE":
		e.invalidate(now)
	case "FILL":
		return e.fill(c, now)
	case "FILLABSENT":
		reply = bit(e.fillAbsent(c, now))
	case "UNLOCK":
		reply = bit(e.unlock(c, now))
	case "EXTENDLOCK":
		reply = bit(e.extend(c, now))
	default:
		panic("an entry has no " + c[0])
	}
	return only(e, reply)
}

// peek leaves out the third element, which is a time.
func (e entry) peek() string {
	switch {
	case e.value.stale:
		return "[STALE " + e.value.text + "]"
	case e.held():
		return "[HIT " + e.value.text + "]"
	case e.absentUntil != never:
		return "[ABSENT nil]"
	case e.lock.stands():
		return "[LOADING nil]"
	}
	return "[MISS nil]"
}

// overwrite is any write without a token, which voids those that are out.
func (e *entry) overwrite(v value) {
	e.value, e.absentUntil, e.lock, e.grants = v, never, lock{}, nil
}

func (e *entry) set(c Command, now Span) string {
	switch {
	case c.has("NX") && e.held():
		return "nil"
	case c.has("XX") && !e.held():
		e.overwrite(value{})
		return "nil"
	}
	if e.overwrite(value{text: c[2]}); c.has("PX") {
		e.value.dropsAt = now.plus(duration(c.option("PX") + "ms"))
	}
	return "OK"
}

func (e *entry) expireAfter(ttl time.Duration, now Span) string {
	if e.held() {
		e.value.dropsAt = now.plus(ttl)
	} else {
		e.overwrite(value{})
	}
	return bit(e.held())
}

func (e *entry) invalidate(now Span) string {
	e.absentUntil = never
	e.markGrants(func(g *grant) { g.tainted = true })
	if e.held() {
		e.value.spoil(now)
	}
	return bit(e.held())
}

func (v *value) spoil(now Span) {
	if v.stale, v.staleAt = true, never; v.window != forever {
		v.dropsAt = v.dropsAt.orSooner(now.plus(cmp.Or(v.window, invalidatedWindow)))
	}
}

func aging(text string, ttl, window time.Duration, now Span) value {
	v := value{text: text, staleAt: now.plus(ttl), window: window}
	if window != forever {
		v.dropsAt = v.staleAt.plus(window)
	}
	return v
}

func window(c Command, otherwise time.Duration) time.Duration {
	switch given := c.option("STALE"); given {
	case "":
		return otherwise
	case "FOREVER":
		return forever
	default:
		return duration(given)
	}
}
