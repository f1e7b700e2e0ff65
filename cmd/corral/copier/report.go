package copier

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A place is a key in a database.
type place struct {
	db  int
	key string
}

func (p place) String() string { return fmt.Sprintf("%.100q in database %d", p.key, p.db) }

// A sample counts keys, and keeps the first few to show.
type sample struct {
	count int64
	first []place
}

const sampleSize = 10

func (s *sample) add(at place) {
	if slices.Contains(s.first, at) {
		return
	}
	s.count++
	if len(s.first) < sampleSize {
		s.first = append(s.first, at)
	}
}

func (s *sample) String() string {
	names := make([]string, len(s.first))
	for i, at := range s.first {
		names[i] = at.String()
	}
	if more := s.count - int64(len(s.first)); more > 0 {
		names = append(names, "and about "+humanize.Comma(more)+" more")
	}
	return strings.Join(names, ", ")
}

const progressInterval = 2 * time.Second

func (c *copier) say(format string, args ...any) {
	fmt.Fprintf(c.out, format+"\n", args...)
	c.spoke = time.Now()
}

func (c *copier) sayOnce(text string) {
	if !c.said[text] {
		c.said[text] = true
		c.say("%s", text)
	}
}

func keysText(n int64) string {
	if n == 1 {
		return "1 key"
	}
	return humanize.Comma(n) + " keys"
}
