package diagnose

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// A place is a prefix in a database.
type place struct {
	db     int
	prefix string
}

// A family is the examples under one prefix.
type family struct {
	place
	share    float64
	examples []Example
}

// prefixes yields the places where key's fixed part may end, shortest first: after
// a separator, or where a word runs into a number. A hyphen and its like also occur
// inside ids, so those count only after a word.
func prefixes(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		word := 0 // where the present word began, or -1 inside an id
		for i := range len(key) {
			end := -1
			switch b := key[i]; {
			case strings.IndexByte(":/|", b) >= 0:
				end, word = i+1, i+1
			case word < 0:
			case strings.IndexByte("_-.#=", b) >= 0 && i > word:
				end, word = i+1, i+1
			case isDigit(b) && isVersion(key[word:]):
			case isDigit(b) && i > word && key[word] != '-' && isNumber(key[i:]):
				end, word = i, -1
			case isDigit(b):
				word = -1
			}
			if end > 0 && end < len(key) && !yield(key[:end]) {
				return
			}
		}
	}
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// isNumber reports whether text starts with digits that no letter follows.
func isNumber(text string) bool {
	rest := strings.TrimLeft(text, "0123456789")
	return rest == "" || !unicode.IsLetter(rune(rest[0]))
}

// isVersion reports whether text starts with a word such as "v2", and goes on.
func isVersion(text string) bool {
	return len(text) > 2 && text[0] == 'v' && isDigit(text[1]) && !isDigit(text[2])
}

// prefixesOf adds, for a key that may be malformed, the prefixes of held keys with
// which it starts.
func (s *survey) prefixesOf(e Example, rooted bool) []string {
	all := slices.Collect(prefixes(e.Key))
	for i := 1; rooted && i < len(e.Key); i++ {
		if s.held[place{e.DB, e.Key[:i]}] > 0 {
			all = append(all, e.Key[:i])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// families sorts examples by the longest prefix that each shares with a fair part
// of the others, and returns those that matter, largest first. Keys that do not
// exist may be anything, so with rooted a prefix must also be that of held keys,
// if any of theirs is.
func (s *survey) families(examples []Example, rooted bool) []family {
	const fairPart = 0.15
	return s.familiesOver(fairPart, examples, rooted)
}

func (s *survey) familiesOver(fairPart float64, examples []Example, rooted bool) []family {
	const minKeys = 3
	var total float64
	weights, keys, seen := map[place]float64{}, map[place]int{}, map[ID]bool{}
	for _, e := range examples {
		for _, prefix := range s.prefixesOf(e, rooted) {
			weights[place{e.DB, prefix}] += e.Weight
			if !seen[e.ID] {
				keys[place{e.DB, prefix}]++
			}
		}
		total, seen[e.ID] = total+e.Weight, true
	}

	byPlace := map[place]*family{}
	for _, e := range examples {
		p := s.placeOf(e, rooted, func(p place) bool {
			return weights[p] >= fairPart*total && (keys[p] >= minKeys || s.held[p] >= minKeys)
		})
		if byPlace[p] == nil {
			byPlace[p] = &family{place: p}
		}
		byPlace[p].share += e.Weight / total
		byPlace[p].examples = append(byPlace[p].examples, e)
	}
	var all []family
	for _, f := range slices.SortedFunc(maps.Values(byPlace), func(a, b *family) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.prefix, b.prefix))
	}) {
		if len(all) == 0 || f.share >= fairPart {
			all = append(all, *f)
		}
	}
	return all
}

// placeOf returns the longest prefix of an example that is common, which may be empty.
// It is never shorter than that of the key's guard, which would override it.
func (s *survey) placeOf(e Example, rooted bool, common func(place) bool) place {
	var longest, longestHeld string
	for _, prefix := range s.prefixesOf(e, rooted) {
		if p := (place{e.DB, prefix}); common(p) {
			longest = prefix
			if s.held[p] > 0 {
				longestHeld = prefix
			}
		}
	}
	if rooted {
		longest = cmp.Or(longestHeld, longest)
	}
	if g := s.guardOf(e.DB, e.Key); g != nil {
		if end, _ := g.Covers([]byte(e.Key)); end > len(longest) || end == len(longest) && namesAKind(g.Prefix) {
			longest = g.Prefix
		}
	}
	return place{e.DB, longest}
}

// placeOfKey returns the prefix that a key shares with other held keys, or else the
// longest that it has.
func (s *survey) placeOfKey(e Example) place {
	p := s.placeOf(e, false, func(p place) bool { return s.held[p] > 2 })
	if p.prefix == "" {
		p = s.placeOf(e, false, func(place) bool { return true })
	}
	return p
}
