package idfile

import (
	"regexp"
	"slices"
	"strings"
)

const (
	headLines  = 100 // how far into the input a column's name is looked for
	titleLines = 10  // how far a header is looked for when no name was given
)

// What programs print around their rows.
var (
	rule        = regexp.MustCompile(`^[-+=|: ─-╿]*(--|==|──|══)[-+=|: ─-╿]*$`)
	spacedRule  = regexp.MustCompile(`^-+( +-+)+$`)
	footer      = regexp.MustCompile(`^(\(\d+ [^()]+\)|\d+ rows? (in set|selected).*|Time: [\d.,]+ ms.*)$`)
	emptyFooter = regexp.MustCompile(`^(\(0 [^()]+\)|Empty set( \(.*\))?)$`)
	sureHeading = regexp.MustCompile(`^(?i:id|sku|uuid)$`)
	idHeading   = regexp.MustCompile(`^(?i:(.*[ _.])?(ids?|sku|uuid|guid|key|code|no|number))$|[a-z]I[dD]$`)
)

func isRule(l line) bool { return rule.MatchString(trim(l.text)) }

// isDecoration is true of a line that a database shell adds to its rows.
func isDecoration(l line) bool { return isRule(l) || footer.MatchString(trim(l.text)) }

// findHeader returns the index in head of the line that names the columns, or
// -1 if the ids start at once. What is above that line is a title.
func findHeader(head []line, column string) (int, error) {
	// If a title names the column, the rows below do not fit it, and are refused.
	named := slices.IndexFunc(head, func(l line) bool { return slices.ContainsFunc(values(l), isNamed(column)) })
	if named >= 0 {
		return named, nil
	}
	for i, l := range head {
		if emptyFooter.MatchString(trim(l.text)) {
			return 0, l.errorf("%w: the query found no rows", ErrEmpty)
		}
		if i > 0 && spacedRule.MatchString(trim(l.text)) {
			return 0, head[i-1].errorf("columns that are lined up with spaces cannot be told apart; export the ids alone, or CSV")
		}
	}
	if column == "" {
		return guessHeader(head)
	}
	widest := slices.MaxFunc(head, func(a, b line) int { return len(values(a)) - len(values(b)) })
	return 0, widest.errorf("no column is named %q in %s, or in any of the first %d lines", column, quote(widest.text), headLines)
}

func isNamed(column string) func(string) bool {
	return func(name string) bool { return strings.EqualFold(name, trim(column)) }
}

// guessHeader finds the header of a list. A header that is loaded as an id does
// no harm, but an id that is dropped as a header hides a row. So it takes
// evidence: an underline, or a name for ids above lines that look unlike it.
func guessHeader(head []line) (int, error) {
	for i, l := range head[:min(len(head), titleLines)] {
		name, above, below := value(l), head[:i], rowsOf(head[i+1:])
		underlined := i+1 < len(head) && isRule(head[i+1]) && !isRule(l) && name != "" && !isNumber(name)
		unlike := !hasDigit(name) && all(below, hasDigit) && (len(below) > 0 || i == 0)
		named := sureHeading.MatchString(name) || unlike && idHeading.MatchString(name)
		isTitle := func(text string) bool {
			return strings.ContainsAny(text, " ="+separators) || unlike && !hasDigit(text)
		}
		if (underlined || named) && all(rowsOf(above), isTitle) {
			return i, nil
		}
	}
	return -1, checkFirstRow(head)
}

// checkFirstRow refuses a list of numbers that starts with words.
func checkFirstRow(head []line) error {
	rows := rowsOf(head)
	start := slices.IndexFunc(rows, isNumber)
	if start > 0 && len(rows) >= 2*start+1 && all(rows[start:], isNumber) && len(values(head[start-1])) == 1 {
		return head[start-1].errorf("%s is followed by numbers, so it may be a header or an id; "+
			"name it with --column, or load every line with --verbatim", quote(rows[start-1]))
	}
	return nil
}

// values returns the fields of l that hold something.
func values(l line) []string {
	_, fields := widestSplit(l.text)
	return filled(fields)
}

// value returns the text of l without its quotes, padding and empty columns.
func value(l line) string { return strings.Join(values(l), ",") }

// rowsOf returns the value of each line that is not decoration.
func rowsOf(lines []line) (rows []string) {
	for _, l := range lines {
		if !isDecoration(l) {
			rows = append(rows, value(l))
		}
	}
	return rows
}

func all(texts []string, is func(string) bool) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !is(text) })
}

const digits = "0123456789"

func hasDigit(text string) bool { return strings.ContainsAny(text, digits) }

func isNumber(text string) bool { return text != "" && strings.TrimLeft(text, digits) == "" }
