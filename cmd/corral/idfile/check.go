package idfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// manglings are the shapes that an id takes when a program has reformatted it.
// The original cannot be told from them for certain.
var manglings = []struct {
	shape *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^-?\d([.,]\d+[eE]\+?|[eE]\+)\d+$`), "a number that a spreadsheet rounded"},
	{regexp.MustCompile(`^-?\d+[.,]0+$`), "a whole number that was given decimals"},
	{regexp.MustCompile(`^-?[1-9]\d{0,2}(([,'\p{Zs}]\d{3})+|(\.\d{3}){1,2})$`), "a number with thousands separators"},
	{regexp.MustCompile(`^#(#+|N/A|[A-Z/0]+[!?])$`), "a spreadsheet's error"},
	{regexp.MustCompile(`^('.*'|=".*"|[“‘].*[”’])$`), "an id with its quotes left on"},
	{regexp.MustCompile(`^(\[|[{\[].*".*|@\{.*\})$`), "JSON or a printed object"},
	{regexp.MustCompile(`^<([?!]|table\b|.*</)`), "HTML or XML"},
	{regexp.MustCompile(`^[-*•] |[─-╿]`), "part of a bulleted list or a drawn table"},
	{regexp.MustCompile(`^\w+ *: `), "a message or a labelled value"},
	{regexp.MustCompile(`\S {2,}\S`), "columns that are lined up with spaces"},
	{regexp.MustCompile(`(\.\.\.|…)$`), "an id that was cut to fit a screen"},
	{regexp.MustCompile(`\\\\`), "an id whose backslash was doubled by the export"},
}

// checkShape refuses an id that is probably not what the application will ask for.
func checkShape(id string) error {
	for _, m := range manglings {
		if m.shape.MatchString(id) {
			return fmt.Errorf("%s looks like %s; export the ids as plain text, or, if it is right, use --verbatim", quote(id), m.cause)
		}
	}
	return nil
}

// checkText refuses an id that was not decoded as it was written.
func checkText(id string) error {
	if strings.ContainsFunc(id, func(r rune) bool { return r == utf8.RuneError || r == 0 }) {
		return fmt.Errorf("%s is not text in UTF-8, or in UTF-16 with a byte-order mark; save the file as UTF-8", quote(id))
	}
	if strings.ContainsFunc(id, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return fmt.Errorf("%s holds a control character", quote(id))
	}
	return nil
}

// isPlain is true of most ids, and means that no other check can apply: it
// starts with a letter or a digit, and has only those, - and _.
func isPlain(text string) bool {
	for i, c := range []byte(text) {
		alphanumeric := '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !alphanumeric && (i == 0 || c != '-' && c != '_') {
			return false
		}
	}
	return text != ""
}

// quote shows the start of text in a message.
func quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}
