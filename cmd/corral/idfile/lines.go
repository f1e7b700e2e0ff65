package idfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRow bounds a line, and a row whose quoted field spans lines.
const maxRow = 4 << 20

type line struct {
	number int
	text   string
}

func (l line) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", l.number, fmt.Errorf(format, args...))
}

// lines reads text a line at a time.
type lines struct {
	scanner *bufio.Scanner
	scanned int
	ahead   []line
}

func newLines(r io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), maxRow)
	scanner.Split(splitLines)
	return &lines{scanner: scanner}
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := slices.IndexFunc(data, func(c byte) bool { return c == '\n' || c == '\r' })
	if end >= 0 && (data[end] == '\n' || end+1 < len(data) && data[end+1] != '\n') {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// peek returns up to n lines that are not empty, and leaves them to be read.
func (s *lines) peek(n int) []line {
	for len(s.ahead) < n && s.scanner.Err() == nil && s.scanner.Scan() {
		s.scanned++
		if text := s.scanner.Text(); text != "" {
			s.ahead = append(s.ahead, line{s.scanned, text})
		}
	}
	return s.ahead
}

func (s *lines) next() (l line, ok bool) {
	if len(s.peek(1)) == 0 {
		return l, false
	}
	l = s.ahead[0]
	s.ahead = slices.Delete(s.ahead, 0, 1)
	return l, true
}

func (s *lines) err() error {
	err := s.scanner.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return line{number: s.scanned + 1}.errorf("a line is limited to %d MiB; put each id on its own", maxRow>>20)
	case err != nil && s.scanned > 0:
		return fmt.Errorf("after line %d: %w", s.scanned, err)
	}
	return err
}

// isPadding covers the byte-order marks inside files that were joined.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

func trim(text string) string { return strings.TrimFunc(text, isPadding) }
