package guards

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// A star in a prefix stands for one segment of a key: all up to the first occurrence of the
// separator that follows the star, which may be nothing. So a key matches in one way at most.

// MaxStars bounds the stars of a prefix.
const MaxStars = 8

const separators = " !\"#$%&'()+,-./:;<=>?@[\\]^_`{|}~"

// CheckStars returns an error unless each star of prefix is followed by a separator.
func CheckStars(prefix string) error {
	afterStars := strings.Split(prefix, "*")[1:]
	if len(afterStars) > MaxStars {
		return fmt.Errorf("a prefix with %d stars is over the limit of %d", len(afterStars), MaxStars)
	}
	for _, text := range afterStars {
		if text == "" || strings.IndexByte(separators, text[0]) < 0 {
			return errors.New("a * stands for one segment, so a separator such as : or / must follow it (as in tenant:*:product:)")
		}
	}
	return nil
}

// HasStars reports whether the prefix has a star that stands for a segment.
func (r *Rule) HasStars() bool { return !r.Literal && strings.Contains(r.Prefix, "*") }

// KeepStarsLiteral gives the prefix the meaning that it has under rules 1. Such a guard keeps it
// until it is set again, since its MATCH and FILTER have not been tried on the keys of a pattern.
func (r *Rule) KeepStarsLiteral() { r.Literal = strings.Contains(r.Prefix, "*") }

// pieces returns the text before, between and after the stars.
func (r *Rule) pieces() []string {
	if r.Literal {
		return []string{r.Prefix}
	}
	return strings.Split(r.Prefix, "*")
}

// Covers reports whether key is under the prefix, and where in key the prefix ends.
func (r *Rule) Covers(key []byte) (end int, ok bool) {
	if r.Literal {
		return skipText(key, 0, r.Prefix)
	}
	text, rest, more := strings.Cut(r.Prefix, "*")
	end, ok = skipText(key, 0, text)
	for ok && more {
		text, rest, more = strings.Cut(rest, "*")
		end, ok = skipSegment(key, end, text)
	}
	return end, ok
}

// Overlaps reports whether the rule covers any key that starts with start.
func (r *Rule) Overlaps(start string) bool {
	for i, text := range r.pieces() {
		if i > 0 {
			length := strings.IndexByte(start, text[0])
			if length < 0 {
				return true // start ends inside the star's segment
			}
			start = start[length:]
		}
		if !strings.HasPrefix(start, text) {
			return strings.HasPrefix(text, start)
		}
		start = start[len(text):]
	}
	return true
}

// Outranks reports whether r is the more specific of two rules that cover key, and have different prefixes.
func (r *Rule) Outranks(other *Rule, key []byte) bool {
	var both Index[*Rule]
	both.Set(r, r)
	both.Set(other, other)
	return both.MostSpecific(key) == r
}

// Item returns the part of a key under the rule that MATCH and FILTER judge.
func (r *Rule) Item(key []byte) []byte {
	end, _ := r.Covers(key)
	return key[end:]
}

// skipText returns where text ends, if key has it at this position.
func skipText(key []byte, at int, text string) (end int, ok bool) {
	end = at + len(text)
	if end > len(key) || string(key[at:end]) != text {
		return 0, false
	}
	return end, true
}

// skipSegment is skipText for the text that follows a star.
func skipSegment(key []byte, at int, text string) (end int, ok bool) {
	if text == "" {
		return 0, false
	}
	length := bytes.IndexByte(key[at:], text[0])
	if length < 0 {
		return 0, false
	}
	return skipText(key, at+length, text)
}
