package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/inventory"
)

const (
	minItems = 10  // the held keys that a pattern or a filter must be seen to pass
	enough   = 0.9 // the share of the misses that a cure must stop
)

// idPatterns are the forms of id that a sample can be trusted to show, narrowest
// first. Each is wider than any sample, since a real id that it missed would be
// reported as not found.
func idPatterns() []string {
	return []string{
		`[0-9]{1,20}`,
		`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`,
		`[0-9a-fA-F]{1,128}`,
	}
}

func (s *survey) curePenetration(f family) []Step {
	rule := s.ruleFor(f.place)
	if rule.Filter == nil && !rule.HasMatch() {
		rule.Prefix = f.prefix // an item is what follows the prefix, so that must be exact
	}
	if !rule.HasStars() {
		rule.Each = 0 // the guard that has it still applies it
	}
	caveat := ""
	if isPlain(f.examples) && !rule.HasAbsentAs {
		rule.HasAbsentAs = true
		if i := slices.IndexFunc(f.examples, func(e Example) bool { return e.StoresNull }); i >= 0 {
			rule.AbsentAs = f.examples[i].Null
		} else {
			caveat = `. GET then returns the ABSENTAS value, which the application must take for "no such row"`
		}
	}
	held := s.items(f.db, &rule)
	stops := func(passes func(item string) bool) float64 {
		return shareOf(f.examples, func(e Example) bool { return !passes(string(rule.Item([]byte(e.Key)))) })
	}
	if addMatch(&rule, held, stops) >= enough {
		return []Step{setGuard(fmt.Sprintf("Turn malformed ids away. All %s sampled keys that are held match this; check that every real id does%s:",
			number(float64(len(held))), caveat), f.db, rule)}
	}

	filter := s.filterFor(&rule, f.db, held)
	rule.Filter = []byte(filter.Name)
	gate := s.amend("Turn away the ids that the filter rules out"+caveat+":", f.db, rule)
	if filter.Gates() && stops(func(item string) bool { return s.passes(filter, item) }) >= enough/2 {
		return append(gate, Step{Text: "Make sure that the application adds each new id to the filter, or its row will not be found."})
	}
	return slices.Concat([]Step{
		{Text: fmt.Sprintf("Have the application send BF.ADD %s with each new id, once its row is committed.", commands.Quote(filter.Name))},
		{Text: fmt.Sprintf("Load the filter with every id that exists, as it follows %s in a key:", commands.Quote(rule.Prefix)), Shell: filter.Cure()},
	}, gate)
}

// addMatch gives the rule a MATCH that passes all held items, if that would stop
// any misses, and returns the share that it stops.
func addMatch(rule *guards.Rule, held []string, stops func(passes func(string) bool) float64) float64 {
	if rule.HasMatch() || len(held) < minItems {
		return 0
	}
	for _, pattern := range idPatterns() {
		passes := regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString
		if slices.ContainsFunc(held, func(item string) bool { return !passes(item) }) {
			continue
		}
		stopped := stops(passes)
		if stopped > 0 {
			_, _ = rule.SetMatch(pattern, rules.Latest) // it has just compiled
		}
		return stopped
	}
	return 0
}

// filterFor returns the rule's filter, or one that has all the held items, or one
// that is yet to be made.
func (s *survey) filterFor(rule *guards.Rule, db int, held []string) *inventory.Filter {
	name := string(rule.Filter)
	if rule.Filter == nil {
		name = "ids:" + cmp.Or(strings.Trim(strings.ReplaceAll(rule.Prefix, "*", "any"), ":/|_-.#="), "all")
		for i := range s.Filters {
			if f := &s.Filters[i]; f.DB == db && f.Gates() && len(held) >= minItems && s.passes(f, held...) {
				return f
			}
		}
	}
	return cmp.Or(s.filter(db, name), &inventory.Filter{DB: db, Name: name, Missing: true})
}
