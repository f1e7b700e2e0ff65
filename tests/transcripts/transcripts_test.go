// Package transcripts plays the files in testdata against a real server, over a
// socket, on a clock that moves only when the file says so.
//
// A file holds lines of these forms:
//
//	== title              starts a case, on empty databases and new connections
//	COMMAND => reply      the reply as harness.Reply prints it
//	COMMAND ~> reply      the same, repeated until it holds
//	COMMAND               any reply but an error
//	b: COMMAND => reply   on another connection; "b: => reply" only reads
//	b: COMMAND &          sent, and its reply left to be read later
//	+ 100ms               moves the clock
//
// In a reply, ... stands for any text, and $name for a word that is remembered
// the first time, must be the same after, and may be used in commands. A reply
// in backquotes is compared byte for byte, with a space for each CRLF.
package transcripts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/frame"
	"github.com/corral-cache/corral/tests/harness"
)

func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for name, start := range drivers() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clock := newClock()
			addr := start(t, clock)
			for _, file := range files {
				t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) { playFile(t, file, addr, clock) })
			}
		})
	}
}

func playFile(t *testing.T, file, addr string, clock *clock) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	number := 0
	for i, section := range strings.Split("\n"+string(text), "\n== ") {
		lines := strings.Split(section, "\n")
		first := number
		if number += len(lines); i == 0 {
			continue
		}
		t.Run(lines[0], func(t *testing.T) {
			p := &player{t: t, addr: addr, clock: clock, conns: map[string]*harness.Conn{}, names: map[string]string{}}
			p.empty()
			for n, line := range lines[1:] {
				require.NoError(t, p.play(strings.TrimSpace(line)), "%s:%d: %s", file, first+n+1, line)
			}
		})
	}
}

type player struct {
	t     *testing.T
	addr  string
	clock *clock
	conns map[string]*harness.Conn
	names map[string]string
}

func (p *player) empty() {
	c := p.conn("")
	c.Expect("OK", "FLUSHALL")
	for _, guard := range c.Do("GUARD.LIST").Items {
		c.Expect("1", "GUARD.DEL", guard.Items[1].Text)
	}
}

func (p *player) conn(name string) *harness.Conn {
	if p.conns[name] == nil {
		p.conns[name] = harness.Dial(p.t, p.addr)
	}
	return p.conns[name]
}

var (
	exchange    = regexp.MustCompile(`^(?:([a-z]+): )?(.*?)(?:\s*(=>|~>|&$) ?(.*))?$`)
	name        = regexp.MustCompile(`\$[a-z]\w*`)
	placeholder = regexp.MustCompile(`\\\$[a-z]\w*|\\\.\\\.\\\.`)
)

func (p *player) play(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	if step, ok := strings.CutPrefix(line, "+ "); ok {
		d, err := time.ParseDuration(step)
		p.clock.advance(d)
		return err
	}
	parts := exchange.FindStringSubmatch(line)
	c, command, kind, want := p.conn(parts[1]), parts[2], parts[3], parts[4]
	if kind == "~>" {
		harness.Eventually(p.t, line, func() error { return p.exchange(c, command, kind, want) })
		return nil
	}
	return p.exchange(c, command, kind, want)
}

func (p *player) exchange(c *harness.Conn, command, kind, want string) error {
	words, err := frame.Split([]byte(name.ReplaceAllStringFunc(command, p.lookup)), nil)
	if err != nil {
		return err
	}
	var args []any
	for _, word := range words {
		args = append(args, string(word))
	}
	if len(args) > 0 {
		c.Send(args...)
	}
	switch kind {
	case "&":
		return nil
	case "":
		return c.Next().Err()
	}
	return p.match(want, c.Next())
}

func (p *player) lookup(name string) string {
	if value, known := p.names[name]; known {
		return value
	}
	return name
}

func (p *player) match(want string, reply harness.Reply) error {
	got := reply.String()
	if raw, ok := strings.CutPrefix(want, "`"); ok {
		want, got = strings.TrimSuffix(raw, "`"), strings.ReplaceAll(strings.TrimSuffix(reply.Raw, "\r\n"), "\r\n", " ")
	}
	want = name.ReplaceAllStringFunc(want, p.lookup)
	var learned []string
	pattern := placeholder.ReplaceAllStringFunc(regexp.QuoteMeta(want), func(found string) string {
		if found[1] == '.' {
			return `.*`
		}
		learned = append(learned, found[1:])
		return `(\w+)`
	})
	values := regexp.MustCompile(`(?s)^` + pattern + `$`).FindStringSubmatch(got)
	if values == nil {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	for i, name := range learned {
		if values[i+1] == "nil" {
			return fmt.Errorf("got %q, with nothing for %s", got, name)
		}
		p.names[name] = values[i+1]
	}
	return nil
}
