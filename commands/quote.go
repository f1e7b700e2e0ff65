package commands

import (
	"fmt"
	"strings"
)

// Quote writes text as one word of a redis-cli command. Printable text comes out
// in a form that a shell reads the same way, and nothing in any text can make a
// shell run something.
func Quote(text string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/@%+=,"
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	switch {
	case text != "" && strings.Trim(text, bare) == "":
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
