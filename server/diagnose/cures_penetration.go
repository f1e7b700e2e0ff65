package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/stampede"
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
	if !s.holdsOneKind(f.db, &rule) {
		return []Step{
			{Text: "No guard is safe here: it would also answer for other kinds of key, such as sessions. " +
				"Give these keys a prefix of their own, such as item:, and a guard can turn the ids away."},
			{Text: "Until then, have the application refuse malformed ids, and remember missing rows for a short time."},
		}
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
	if rule.HasMatch() && stops(func(item string) bool { return !rule.Malformed([]byte(item), rules.Latest, func(int) {}) }) >= enough {
		if steps := s.amend("Have plain reads of malformed ids turned away too"+caveat+":", f.db, rule); steps != nil {
			return steps
		}
		return done(&rule)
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
	if filter.Gates() && gate == nil {
		return []Step{s.loadFilter("The guard's filter lets these ids through. If their rows are gone, load it again:", filter)}
	}
	return slices.Concat([]Step{
		{Text: fmt.Sprintf("Have the application send BF.ADD to the filter %s with each new id, once its row is committed.", Legible(filter.Name))},
		s.loadFilter(fmt.Sprintf("Load the filter with every id that exists, as it follows %s in a key:", Legible(rule.Prefix)), filter),
	}, gate)
}

func (s *survey) loadFilter(text string, f *inventory.Filter) Step {
	return Step{
		Text: text, Shell: stampede.FilterCure(f.DB, []byte(f.Name), s.node.flags()...),
		Placeholder: stampede.ExportCommand, Fill: "a command that prints every id, such as psql -Atc 'select id from products'",
	}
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
		name = strings.ReplaceAll(name, "\x00", "") // no shell can pass that
		for i := range s.Filters {
			if f := &s.Filters[i]; f.DB == db && f.Gates() && len(held) >= minItems && s.passes(f, held...) {
				return f
			}
		}
	}
	return cmp.Or(s.filter(db, name), &inventory.Filter{DB: db, Name: name, Missing: true})
}
