package cachestore

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

const (
	// MaxGuards bounds the guards of all databases together.
	MaxGuards = 10_000
	// MaxPrefix bounds a guard's prefix, and with it the lookups on a miss.
	MaxPrefix = 256
)

var errTooManyGuards = fmt.Errorf("ERR the limit of %d guards is reached", MaxGuards)

// A Rule is what GUARD.SET says of the keys under a prefix. A number of 0 sets
// no limit.
type Rule struct {
	Prefix   string
	Filter   []byte
	Pattern  string // MATCH as it was given
	match    *regexp.Regexp
	sizes    [rules.Latest + 1]int // of match, under each version of the rules
	MaxLoads int
	Rate     int
	Breaker  int
	Aging
	Auto        bool
	HasAbsentAs bool
	AbsentAs    string
	Evict       Preference // its own; without one it inherits that of a shorter prefix
}

// SetMatch makes the rule accept only items that match pattern as a whole. It bounds the
// pattern's size, since counted repeats make a short one large. It returns the steps that
// it has cost, whether or not it failed.
func (r *Rule) SetMatch(pattern string, version rules.Version) (steps int, err error) {
	steps = rules.ParseSteps * len(pattern)
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return steps, err
	}
	size := version.PatternSize(pattern)
	steps += rules.CompileSteps * size
	if limit := version.Limits().PatternSize; size > limit {
		return steps, fmt.Errorf("it takes %d steps for each byte, over the limit of %d", size, limit)
	}
	return steps, r.compileMatch(pattern)
}

func (r *Rule) compileMatch(pattern string) (err error) {
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return err
	}
	r.Pattern = pattern
	for v := rules.V1; v <= rules.Latest; v++ {
		r.sizes[v] = v.PatternSize(pattern)
	}
	r.match, err = regexp.Compile(`^(?:` + pattern + `)$`)
	return err
}

// malformed lets an item pass that could take too long to match, as a filter
// does with one that it is unsure of.
func (t *Txn) malformed(r *Rule, item []byte) bool {
	steps := len(item) * r.sizes[t.Rules()]
	if r.match == nil || steps > rules.MaxMatchSteps {
		return false
	}
	t.Work(steps)
	return !r.match.Match(item)
}

// HasMatch reports whether SetMatch was called.
func (r *Rule) HasMatch() bool { return r.match != nil }

// A Guard is a rule, and the state of the loads under it.
type Guard struct {
	Rule
	budget
	breaker breaker
	// Granted and Failed count loads over the whole cluster.
	Granted, Failed uint64
	Tally           *Tally
}

// A Tally counts, by cause, the callers of this node that a guard kept from the
// origin. Refusals do not touch the log, so it is not replicated.
type Tally [Overloaded + 1]atomic.Uint64

func (tally *Tally) count(t *Txn, cause Cause) {
	if t.Local && cause != NoCause && !t.Early() {
		tally[cause].Add(1)
	}
}

// screen says why the rule holds that key cannot exist, if it does.
func (t *Txn) screen(r *Rule, key []byte) Screening {
	item := key[len(r.Prefix):]
	switch {
	case t.malformed(r, item):
		return Screening{Cause: Malformed}
	case r.Filter != nil:
		filter, _ := t.Get(r.Filter)
		return t.consult(r.Filter, filter.Object, item)
	}
	return Screening{}
}

// GuardOf returns the guard with the longest prefix of key, or nil.
func (t *Txn) GuardOf(key []byte) *Guard {
	for _, n := range t.db.prefixLengths {
		if n <= len(key) {
			if g := t.guard(key[:n]); g != nil {
				return g
			}
		}
	}
	return nil
}

func (t *Txn) guard(prefix []byte) *Guard {
	var it Item
	t.db.tables[guards].Get(prefix, &it, false)
	g, _ := it.Object.(*Guard)
	return g
}

func (t *Txn) editGuard(g *Guard, change func()) {
	prefix := []byte(g.Prefix)
	t.db.tables[guards].Edit(prefix)
	change()
	t.db.tables[guards].Edited(t.Hint, prefix)
}

// Guards returns the database's guards, in order of prefix.
func (t *Txn) Guards() (all []*Guard) {
	for _, it := range t.all(guards) {
		all = append(all, it.Object.(*Guard))
	}
	slices.SortFunc(all, func(a, b *Guard) int { return strings.Compare(a.Prefix, b.Prefix) })
	return all
}

// GuardNames reports whether any guard has this filter.
func (t *Txn) GuardNames(filter []byte) bool {
	for _, it := range t.all(guards) {
		if named := it.Object.(*Guard).Filter; named != nil && bytes.Equal(named, filter) {
			return true
		}
	}
	return false
}

// SetGuard replaces the rule of a prefix. Loads that are running keep their places.
func (t *Txn) SetGuard(rule Rule) error {
	unwatched := t.In(t.index)
	unwatched.Checked = nil // no client is asking
	if err := unwatched.vet(&rule); err != nil {
		return err
	}
	if g := t.guard([]byte(rule.Prefix)); g != nil {
		t.editGuard(g, func() {
			if g.Breaker != rule.Breaker {
				g.breaker = breaker{}
			}
			g.Rule = rule
		})
	} else if err := t.addGuard(rule); err != nil {
		return err
	}
	t.Work(rules.EntrySteps * t.db.setPreference([]byte(rule.Prefix), rule.Evict))
	return nil
}

func (t *Txn) addGuard(rule Rule) error {
	if count, _ := t.store.sum(guards); count >= MaxGuards {
		return errTooManyGuards
	}
	t.db.tables[guards].Put([]byte(rule.Prefix), &Item{Kind: object.Guard, Object: &Guard{Rule: rule, Tally: new(Tally)}})
	t.db.addPrefixLength(len(rule.Prefix))
	return nil
}

// DeleteGuard reports whether the prefix had a guard.
func (t *Txn) DeleteGuard(prefix []byte) bool {
	was := t.db.tables[guards].Delete(prefix)
	t.Work(rules.EntrySteps * t.db.tables[guards].Len())
	t.db.indexGuards()
	t.Work(rules.EntrySteps * t.db.setPreference(prefix, NoPreference))
	return was != object.None
}

func (db *database) indexGuards() {
	db.prefixLengths = nil
	for _, e := range db.tables[guards].From(0) {
		db.addPrefixLength(len(e.Key()))
	}
}

func (db *database) addPrefixLength(n int) {
	if i, found := slices.BinarySearchFunc(db.prefixLengths, n, func(a, b int) int { return b - a }); !found {
		db.prefixLengths = slices.Insert(db.prefixLengths, i, n)
	}
}
