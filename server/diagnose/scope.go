package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cachestore/guards"
)

// A cure is pasted in a hurry, so it must not reach keys that have no part in the incident.
// Options that change a reply are advised only for a prefix that holds one kind of cached copy.

var (
	// lastPart is the last part of a prefix, without the separators that follow it.
	lastPart = regexp.MustCompile(`([^:/|*]*)[:/|]*$`)
	// word has a letter, or another script. A version such as "v2" is none.
	word    = regexp.MustCompile(`[a-zA-Z]|[^\x00-\x7f]`)
	version = regexp.MustCompile(`^v[0-9]+$`)
	// namespace ends the prefix that a framework gives to all its keys, as in "laravel_cache:".
	namespace = regexp.MustCompile(`(?i)(cache|keyv)[_.-]*$`)
	// ownPrefix starts an item that has a prefix of its own, such as "user:7" under "shop:".
	ownPrefix = regexp.MustCompile(`^[\pL_.-]{3,}[:/|]`)
	// onlyCopy is in the names of keys that no origin has.
	onlyCopy = regexp.MustCompile(`(?i)(^|[^a-z])(sess|locks?\b|locks?_|tokens?\b|queue)`)
	// secret is as long as the id of a session. isSecret asks for both cases, which no hash of a row has.
	secret = regexp.MustCompile(`^[a-zA-Z0-9]{32,}$`)
)

func isSecret(item string) bool {
	return secret.MatchString(item) && item != strings.ToLower(item) && item != strings.ToUpper(item)
}

// namesAKind reports whether a prefix ends in the word for a kind of row, unlike Django's ":1:"
// or "tenant:*:".
func namesAKind(prefix string) bool {
	last := lastPart.FindStringSubmatch(prefix)[1]
	return word.MatchString(last) && !version.MatchString(last) && !namespace.MatchString(last)
}

// holdsOneKind reports whether the keys under a rule look like cached copies of one kind of row.
func (s *survey) holdsOneKind(db int, rule *guards.Rule) bool {
	if rule.HasMatch() || rule.Filter != nil {
		return true // whoever set those has said so
	}
	return namesAKind(rule.Prefix) && !onlyCopy.MatchString(rule.Prefix) && !slices.ContainsFunc(s.items(db, rule), isOtherKind)
}

func isOtherKind(item string) bool {
	return ownPrefix.MatchString(item) || onlyCopy.MatchString(item) || isSecret(item)
}

// coversOthers reports whether a rule that is meant for one key would reach others too.
func (s *survey) coversOthers(db int, rule *guards.Rule) bool {
	return slices.ContainsFunc(s.items(db, rule), func(item string) bool { return item != "" })
}

// ruleFor returns the rule to amend for a place. GUARD.SET replaces a whole rule, and a longer
// prefix takes keys away from the guard that they have. So a new rule starts with that guard's
// options, but for those that still apply from there.
func (s *survey) ruleFor(p place) guards.Rule {
	g := s.guardOf(p.db, p.prefix)
	if g != nil && (g.Prefix == p.prefix || g.HasMatch() || g.Filter != nil) { // an item is what follows its prefix
		return g.Rule
	}
	rule := guards.Rule{Prefix: spellable(p.prefix)}
	if g != nil && g.Prefix == rule.Prefix {
		return g.Rule
	}
	if g != nil {
		rule.Aging, rule.Auto, rule.Hold = g.Aging, g.Auto, g.Hold
		rule.HasAbsentAs, rule.AbsentAs = g.HasAbsentAs, g.AbsentAs
	}
	return rule
}

// spellable returns as much of a key's start as GUARD.SET can be given. A star that it
// takes for a segment matches itself too, and any other would be refused.
func spellable(prefix string) string {
	prefix = prefix[:min(len(prefix), guards.MaxPrefix)]
	for guards.CheckStars(prefix) != nil {
		prefix = prefix[:strings.LastIndexByte(prefix, '*')]
	}
	return prefix
}
