package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

type grant struct {
	token   uint64 // 0 while no client has seen it
	tainted bool
	// These are the tags that have been deleted and invalidated since the grant.
	deleted, invalidated tagSet
}

// A lock belongs to the newest grant.
type lock struct {
	until Span
	call  string
	early bool // it was granted while the value was fresh
}

func (l lock) stands() bool { return l.until != never }

type backoff struct {
	until Span
	delay time.Duration
}

// Token returns the token in a reply of GETORLOCK, or 0.
func Token(reply string) uint64 {
	return number(strings.TrimSuffix(reply[strings.LastIndex(reply, " ")+1:], "]"))
}

func (e entry) getOrLock(c Command, seen string, now Span) []outcome[entry] {
	fresh := e.held() && !e.value.stale
	grants, unlucky := "LOAD nil", "[RETRY nil nil]"
	switch {
	case fresh:
		grants, unlucky = "REFRESH "+e.value.text, "[HIT "+e.value.text+" nil]"
	case e.held() && !c.has("FRESH"):
		grants, unlucky = "REFRESH "+e.value.text, "[STALE "+e.value.text+" nil]"
	case e.absentUntil != never:
		return only(e, "[ABSENT nil nil]")
	case e.backoff.until != never:
		unlucky = "-ORIGINDOWN"
	}
	if fresh && (e.value.lead == 0 || !e.value.staleAt.plus(-e.value.lead).mayHavePassed(now)) {
		return only(e, unlucky)
	}
	locked, token, ok := e.grant(c, Token(seen), now)
	if !ok {
		return only(e, unlucky)
	}
	outcomes := only(locked, fmt.Sprintf("[%s %d]", grants, token))
	// The manual only bounds when an early refresh starts. And a caller that was
	// parked gets what there is, but never the lock.
	if fresh || c.has("WAIT") && e.held() && !c.has("FRESH") {
		outcomes = append(outcomes, outcome[entry]{e, unlucky})
	}
	return outcomes
}

// grant gives the caller the lock if it is due, under the token that was seen
// if that is a possible one.
func (e entry) grant(c Command, seen uint64, now Span) (_ entry, token uint64, ok bool) {
	switch call := c.option("ID"); {
	case e.lock.stands() && call != "" && call == e.lock.call:
	case e.lock.stands() || e.backoff.until != never:
		return e, 0, false
	default:
		e.grants = append(slices.Clip(e.grants), grant{})
		e.lock = lock{now.plus(duration(c.option("LOCK"))), call, e.held() && !e.value.stale}
	}
	newest := len(e.grants) - 1
	if e.grants[newest].token == 0 && seen > e.lastToken {
		e.grants = slices.Clone(e.grants)
		e.grants[newest].token, e.lastToken = seen, seen
	}
	return e, e.grants[newest].token, true
}

// find returns the place of a command's token among the grants, or -1, and
// whether it holds the lock.
func (e entry) find(c Command) (place int, holds bool) {
	place = slices.IndexFunc(e.grants, func(g grant) bool { return g.token == number(c[2]) })
	return place, e.lock.stands() && place == len(e.grants)-1
}

// spend uses up a token, and with it the older ones. A fill that names a tag which has
// been deleted since the grant does that too, but is then refused.
func (e *entry) spend(c Command) (_ grant, ok bool) {
	place, holds := e.find(c)
	if place < 0 {
		return grant{}, false
	}
	if holds {
		e.lock = lock{}
	}
	spent := e.grants[place]
	e.grants, e.backoff = e.grants[place+1:], backoff{}
	spent.tainted = spent.tainted || spent.invalidated&c.tags() != 0
	return spent, spent.deleted&c.tags() == 0
}

func (e entry) fill(c Command, now Span) []outcome[entry] {
	g, ok := e.spend(c)
	if !ok {
		return only(e, "0")
	}
	ttl := duration(c[4])
	e.value, e.absentUntil = aging(c[3], ttl, window(c, e.value.window), now), never
	e.value.tags = c.tags()
	if !g.tainted {
		e.value.lead = ttl / 5
		return only(e, "1")
	}
	lasting := e
	lasting.value.dropsAt = never
	lasting.value.spoil(now)
	e.value.spoil(now)
	if e.upgraded {
		return []outcome[entry]{{e, "0"}, {lasting, "0"}}
	}
	return only(e, "0")
}

func (e *entry) fillAbsent(c Command, now Span) bool {
	if g, ok := e.spend(c); !ok || g.tainted {
		return false
	}
	e.drop()
	e.absentUntil, e.markerTags = now.plus(duration(c[3])), c.tags()
	return true
}

func (e *entry) unlock(c Command, now Span) bool {
	place, holds := e.find(c)
	if place < 0 {
		return false
	}
	if e.grants = slices.Concat(e.grants[:place], e.grants[place+1:]); holds {
		e.lock = lock{}
	}
	if c.has("FAILED") {
		delay := min(cmp.Or(2*e.backoff.delay, firstBackoff), maxBackoff)
		e.backoff = backoff{now.plus(delay), delay}
	}
	return holds
}

func (e *entry) extend(c Command, now Span) bool {
	_, holds := e.find(c)
	if holds {
		e.lock.until, e.lock.early = now.plus(duration(c[3])), false
	}
	return holds
}
