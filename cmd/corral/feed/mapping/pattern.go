package mapping

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind is a type of column whose values every application spells in one way.
type Kind int

// The kinds.
const (
	Integer Kind = iota
	UUID
	Text
)

// A Pattern describes every key that a template can spell, whatever the rows were.
//
// A text value may hold anything, so "user:{name}" can spell "user:42:session". Such a key is
// far more likely to be something else, which may be the only copy of its data. So there are
// two expressions: one that is sure, and a wider one for values that can be loaded again.
type Pattern struct {
	Prefix string
	// Sure matches the rest of a key in which no text value holds a separator.
	Sure string
	// Wide matches the rest of every key.
	Wide string
}

// Pattern describes the template's keys, given the kinds of the table's Columns.
func (t Template) Pattern(kinds []Kind) Pattern {
	p := Pattern{Prefix: t.texts[0]}
	for i, field := range t.fields {
		sure, wide := `[^`+t.separators()+`]*`, `(?s:.*)`
		switch kinds[field] {
		case Integer:
			sure = `(?:0|-?[1-9][0-9]*)`
			wide = sure
		case UUID:
			sure = `[0-9a-f]{8}-[0-9a-f-]{27}`
			wide = sure
		case Text:
		}
		p.Sure += sure + regexp.QuoteMeta(t.texts[i+1])
		p.Wide += wide + regexp.QuoteMeta(t.texts[i+1])
	}
	return p
}

// separators returns a colon and the punctuation next to each field, for a character class.
func (t Template) separators() string {
	class := []byte(":")
	for i := range t.fields {
		before, _ := utf8.DecodeLastRuneInString(t.texts[i])
		after, _ := utf8.DecodeRuneInString(t.texts[i+1])
		for _, r := range []rune{before, after} {
			if r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				class = fmt.Appendf(class, `\x%02x`, r)
			}
		}
	}
	return string(class)
}

// MatchesAnyKey reports whether the template is nothing but text columns. Its keys could
// then not be told from any others.
func (t Template) MatchesAnyKey(kinds []Kind) bool {
	for _, field := range t.fields {
		if kinds[field] != Text {
			return false
		}
	}
	return strings.Join(t.texts, "") == ""
}
