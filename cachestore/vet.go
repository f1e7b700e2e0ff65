package cachestore

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A key that is held has a row behind it. So a rule or a filter that would hide most
// of the keys under a guard is more likely a slip than those keys are, and is refused.

const (
	sampleScan = 100_000
	sampleSize = 100
)

// A verdict says which keys of a sample would be hidden.
type verdict struct {
	sampled int
	hidden  [][]byte
}

// try samples the keys that applies accepts, and asks hides about each.
func (t *Txn) try(applies func(key []byte, it *Item) bool, hides func(key []byte) bool) verdict {
	var sample [][]byte
	t.Scan(0, sampleScan, func(key []byte, it *Item) {
		if len(sample) < sampleSize && applies(key, it) {
			sample = append(sample, bytes.Clone(key))
		}
	})
	sampled := len(sample)
	return verdict{sampled, slices.DeleteFunc(sample, func(key []byte) bool { return !hides(key) })}
}

func (v verdict) passes() bool { return 2*len(v.hidden) <= v.sampled }

// describe gives the evidence, with the first hidden key, whose guard has this prefix.
func (v verdict) describe(prefix string) string {
	key := v.hidden[0]
	return fmt.Sprintf("rules out %d of %d sampled keys under the prefix, such as %.200q, whose item is %.200q",
		len(v.hidden), v.sampled, key, key[len(prefix):])
}

// standsForRow reports whether a value under the rule shows that its row exists.
func (r *Rule) standsForRow(it *Item) bool {
	return it.Kind == object.String && (!r.HasAbsentAs || r.AbsentAs != string(it.Value))
}

// vet refuses a rule that would hide most of the keys now held under it.
func (t *Txn) vet(rule *Rule) error {
	if rule.match == nil && rule.Filter == nil {
		return nil
	}
	v := t.try(
		func(key []byte, it *Item) bool { return t.wouldGuard(rule, key, it) },
		func(key []byte) bool { return t.screen(rule, key).Cause != NoCause },
	)
	if v.passes() {
		return nil
	}
	option := "FILTER"
	if t.screen(rule, v.hidden[0]).Cause == Malformed {
		option = "MATCH"
	}
	return fmt.Errorf("ERR %s %s; check the prefix", option, v.describe(rule.Prefix))
}

func (t *Txn) wouldGuard(rule *Rule, key []byte, it *Item) bool {
	if !bytes.HasPrefix(key, []byte(rule.Prefix)) || !rule.standsForRow(it) {
		return false
	}
	t.Work(rules.EntrySteps * len(t.db.prefixLengths))
	g := t.GuardOf(key)
	return g == nil || len(g.Prefix) <= len(rule.Prefix)
}

// VetBuild refuses a replacement for the filter of this name that would hide most of
// the keys now held under the guards that use it.
func (t *Txn) VetBuild(name []byte, build Gate) error {
	if !t.GuardNames(name) {
		return nil
	}
	usesFilter := func(key []byte, it *Item) bool {
		t.Work(rules.EntrySteps * len(t.db.prefixLengths))
		g := t.GuardOf(key)
		return g != nil && g.Filter != nil && bytes.Equal(g.Filter, name) && g.standsForRow(it)
	}
	// A key that MATCH rules out never reaches the filter.
	hides := func(key []byte) bool {
		g := t.GuardOf(key)
		item := key[len(g.Prefix):]
		return !build.MayContain(item) && !t.malformed(&g.Rule, item)
	}
	v := t.try(usesFilter, hides)
	if v.passes() {
		return nil
	}
	return fmt.Errorf("ERR the build %s; check that the export is whole and spells its ids as the keys do, or DEL the keys whose rows are gone",
		v.describe(t.GuardOf(v.hidden[0]).Prefix))
}
