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
	{regexp.MustCompile(`^([bu]?'.*'|=".*"|".*|[“‘].*[”’])$`), "an id with its quotes left on"},
	{regexp.MustCompile(`^([\[{]|[{\[].*["'].*|\{.*: .*|@\{.*\}|[\w. ]+\(.*, *["'].*\))$`), "JSON or a printed object"},
	{regexp.MustCompile(`^<([?!]|table\b|.*</)`), "HTML or XML"},
	{regexp.MustCompile(`^[-*•] |[─-╿]`), "part of a bulleted list or a drawn table"},
	{regexp.MustCompile(`^\w+ *(:| =) `), "a message or a labelled value"},
	{regexp.MustCompile(`\S {2,}\S`), "columns that are lined up with spaces"},
	{regexp.MustCompile(`(\.\.\.|…)$`), "an id that was cut to fit a screen"},
	{regexp.MustCompile(`\\\\`), "an id whose backslash was doubled by the export"},
}

// What programs print around their rows, once the padding and the sides of a box are off.
var (
	decoration = regexp.MustCompile(`^([-+=|: ─-╿]*(--|==|──|══)[-+=|: ─-╿]*|` + "```\\w*|" +
		`\(\d+ [\pL ]+\)|(\d+ rows?( in set| selected\.?| +\d+ columns?)?|Time: [\d.,]+ ms)(, \d+ warnings?)?( \([^()]+\))?|)$`)
	spacedRule = regexp.MustCompile(`^-+( +-+)+$`)
	noRows     = regexp.MustCompile(`^(\(0 [^()]+\)|0 rows|Empty set( \(.*\))?)$`)
	gap        = regexp.MustCompile(`^((·|…|⋮|\.\.+)[\s|│┆]*)+$|^(\d+ rows +)?\(.*\d+ shown\)|` +
		`^(only showing top \d+|Showed first \d+|Type "it" for more|\W*(with |ℹ )?[\d,]+ more (rows|items))`)
)

func bare(l line) string {
	return strings.TrimFunc(l.text, func(r rune) bool { return isPadding(r) || strings.ContainsRune(separators, r) })
}

// isDecoration is true of a line that need not look like a row. It is loaded all the same.
func isDecoration(l line) bool { return decoration.MatchString(bare(l)) }

// checkLine refuses a line that shows the ids to be missing, or impossible to find.
func checkLine(l line) error {
	switch text := bare(l); {
	case gap.MatchString(text):
		return l.errorf("%s shows that rows were left out to fit a screen; export all of them, as a list or CSV", quote(l.text))
	case noRows.MatchString(text):
		return l.errorf("%w: the query found no rows", ErrEmpty)
	case spacedRule.MatchString(text):
		return l.errorf("columns that are lined up with spaces cannot be told apart; export the ids alone, or CSV")
	}
	return nil
}

// checkID refuses an id that was not decoded as it was written or, unless any shape will
// do, that is probably not what the application will ask for.
func checkID(id string, anyShape bool) error {
	switch {
	case isPlain(id):
		return nil
	case strings.ContainsFunc(id, func(r rune) bool { return r == utf8.RuneError || r == 0 }):
		return fmt.Errorf("%s is not text in UTF-8, or in UTF-16 with a byte-order mark; save the file as UTF-8", quote(id))
	case strings.ContainsFunc(id, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return fmt.Errorf("%s holds a control character", quote(id))
	}
	for _, m := range manglings {
		if !anyShape && m.shape.MatchString(id) {
			return fmt.Errorf("%s looks like %s; export the ids as plain text, or, if it is right, use --verbatim", quote(id), m.cause)
		}
	}
	return nil
}

var wrapper = regexp.MustCompile(`^\w[\w. ]*\(["']?(.+?)["']?\)$`)

// unwrap returns what is inside a printed value such as ObjectId("65f1"), or else id.
func unwrap(id string) string {
	if !strings.HasSuffix(id, ")") {
		return id
	}
	return wrapper.ReplaceAllString(id, "$1")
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
