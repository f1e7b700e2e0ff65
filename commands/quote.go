package commands

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Quote writes text as one word of a redis-cli command. Printable text comes out
// in a form that a shell reads the same way, and nothing in any text can make a
// shell run something.
func Quote(text string) string {
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	switch {
	case isBare(text):
		return text
	case !strings.ContainsFunc(text, unprintable) && !strings.Contains(text, "'") && !strings.HasSuffix(text, `\`):
		return "'" + text + "'"
	}
	quoted := []byte{'"'}
	for _, b := range []byte(text) {
		if unprintable(rune(b)) || strings.IndexByte("\"\\$`!", b) >= 0 {
			quoted = fmt.Appendf(quoted, `\x%02x`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}

// ShellQuote writes text as one word of a shell's command, on one line.
func ShellQuote(text string) string {
	switch {
	case isBare(text) && text[0] != '=': // zsh expands that
		return text
	case IsPrintable(text):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	quoted := []byte("$'")
	for _, b := range []byte(text) {
		if isBare(string(b)) {
			quoted = append(quoted, b)
		} else {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		}
	}
	return string(quoted) + "'"
}

// IsPrintable reports whether text is UTF-8 with nothing invisible but plain spaces.
func IsPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
}

func isBare(text string) bool {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/@%+=,"
	return text != "" && strings.Trim(text, bare) == ""
}
