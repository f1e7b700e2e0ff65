package cachestore

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A key that is cached has a row in the origin. So a rule or a filter that would hide most
// of the cached keys under a guard is most likely a mistake, and is refused.

const (
	sampleScan = 100_000
	sampleSize = 100
)

// A verdict says which keys of a sample would be hidden.
type verdict struct {
	sampled int
	hidden  [][]byte
}

// judgeSample samples the keys that applies accepts, and asks hides about each.
func judgeSample(t *Txn, applies func(key []byte, it *Item) bool, hides func(key []byte) bool) verdict {
	var sample [][]byte
	t.Scan(0, sampleScan, func(key []byte, it *Item) {
		if len(sample) < sampleSize && applies(key, it) {
			sample = append(sample, bytes.Clone(key))
		}
	})
	sampled := len(sample)
	return verdict{sampled, slices.DeleteFunc(sample, func(key []byte) bool { return !hides(key) })}
}

func (v verdict) acceptable() bool { return 2*len(v.hidden) <= v.sampled }

// describe gives the evidence, with the first hidden key, which is under this rule.
func (v verdict) describe(rule *guards.Rule) string {
	return fmt.Sprintf("rules out %d of %d sampled keys under the prefix, such as %.200q, whose item is %.200q",
		len(v.hidden), v.sampled, v.hidden[0], rule.Item(v.hidden[0]))
}

// vet refuses a rule that would hide most of the keys now held under it.
func (gs Guards) vet(rule *guards.Rule) error {
	if !rule.HasMatch() && rule.Filter == nil {
		return nil
	}
	t := gs.t.In(gs.t.index)
	t.Checked = nil // no client is asking the filter
	wouldGuard := func(key []byte, it *Item) bool {
		if _, covered := rule.Covers(key); !covered || it.Kind != object.String || rule.MeansAbsent(it.Value) {
			return false
		}
		t.Work(rules.EntrySteps * t.db.guards.Lookups())
		g := gs.Of(key)
		return g == nil || !g.Outranks(rule, key)
	}
	v := judgeSample(t, wouldGuard, func(key []byte) bool { return t.Guards().screen(rule, key).Cause != NoCause })
	if v.acceptable() {
		return nil
	}
	option := "FILTER"
	if t.Guards().screen(rule, v.hidden[0]).Cause == Malformed {
		option = "MATCH"
	}
	return fmt.Errorf("ERR %s %s; check the prefix", option, v.describe(rule))
}

// VetBuild refuses a replacement for the filter of this name that would hide most of
// the keys now held under the guards that use it. The error names a key only if shows allows it.
func (gs Guards) VetBuild(name []byte, build *bloomstore.Filter, shows func(key []byte) bool) error {
	if !gs.UseFilter(name) {
		return nil
	}
	t := gs.t
	usesFilter := func(key []byte, it *Item) bool {
		t.Work(rules.EntrySteps * t.db.guards.Lookups())
		g := gs.Of(key)
		return g != nil && g.Filter != nil && bytes.Equal(g.Filter, name) && it.Kind == object.String && !g.MeansAbsent(it.Value)
	}
	// A key that MATCH rules out never reaches the filter.
	hides := func(key []byte) bool {
		g := gs.Of(key)
		return !build.MayContain(g.Item(key)) && !g.Malformed(g.Item(key), t.Rules(), t.Work)
	}
	v := judgeSample(t, usesFilter, hides)
	if v.acceptable() {
		return nil
	}
	evidence := "rules out most of the sampled keys under its guards"
	if shows(v.hidden[0]) {
		evidence = v.describe(&gs.Of(v.hidden[0]).Rule)
	}
	return fmt.Errorf("ERR the build %s; check that the export is whole and spells its ids as the keys do, or DEL the keys whose rows are gone", evidence)
}
