// Package frame splits a client's bytes into commands, within limits and in time
// that is linear in the bytes however they are cut up.
//
// redcon's readers cannot do this: they trust the lengths that they are sent, and
// start again with every piece. The check that must precede them finds the
// arguments on its way, so it hands those over itself.
package frame

import "fmt"

// The limits on one command.
const (
	MaxArg    = 32 << 20
	MaxArgs   = 1 << 20
	MaxFrame  = 64 << 20
	MaxInline = 64 << 10
)

// An Error means that the stream cannot be read any further.
type Error string

func (e Error) Error() string { return "ERR Protocol error: " + string(e) }

// A Parser remembers how far it has checked a frame that has yet to arrive in full.
type Parser struct {
	checked int // bytes from the frame's start
	left    int // arguments after those
	needs   int
}

// Needs returns the least size that the unfinished frame claims to have, or 0.
func (p *Parser) Needs() int { return p.needs }

// Next appends the arguments of buf's first command to args, and returns its size,
// or 0 if more must be read; the next call must then start with the same bytes.
// The arguments point into buf. A blank line is a command with none.
func (p *Parser) Next(buf []byte, args [][]byte) ([][]byte, int, error) {
	if len(buf) == 0 {
		return args, 0, nil
	}
	if buf[0] != '*' {
		return p.inline(buf, args)
	}
	if p.checked > 0 {
		_, size, err := p.bulks(buf, p.checked, p.left, nil, false)
		if size == 0 {
			return args, 0, err
		}
		*p = Parser{}
	}
	count, at := length(buf, 0)
	switch {
	case at == 0:
		return args, 0, nil
	case at < 0:
		return args, 0, Error("invalid multibulk length")
	case count > MaxArgs:
		return args, 0, Error(fmt.Sprintf("invalid multibulk length: the limit is %d arguments", MaxArgs))
	}
	all, size, err := p.bulks(buf, at, count, args, true)
	if size == 0 {
		return args, 0, err
	}
	return all, size, nil
}

// Head returns the first n arguments of the command that buf starts with, whatever
// follows them. It returns nil unless they are whole.
func Head(buf []byte, n int) [][]byte {
	if len(buf) == 0 || buf[0] != '*' {
		return nil
	}
	count, at := length(buf, 0)
	if at <= 0 || count < n {
		return nil
	}
	args, _, _ := new(Parser).bulks(buf, at, n, nil, true)
	return args
}

func (p *Parser) bulks(buf []byte, at, left int, args [][]byte, keep bool) ([][]byte, int, error) {
	for ; left > 0 && at < len(buf); left-- {
		if buf[at] != '$' {
			return nil, 0, Error(fmt.Sprintf("expected '$', got '%s'", buf[at:at+1]))
		}
		size, start := shortLength(buf[at:])
		start += at
		if start == at {
			size, start = length(buf, at)
		}
		end := start + size
		switch {
		case start < 0 || size < 0:
			return nil, 0, Error("invalid bulk length")
		case size > MaxArg:
			return nil, 0, Error("invalid bulk length: the limit is 32 MiB")
		case end+2 > MaxFrame:
			return nil, 0, Error("the command is over the limit of 64 MiB")
		}
		if start == 0 || end+2 > len(buf) {
			p.needs = end + 2
			break
		}
		if buf[end] != '\r' || buf[end+1] != '\n' {
			return nil, 0, Error("a bulk string does not end where its length says")
		}
		at = end + 2
		if keep {
			args = append(args, buf[start:end:end])
		}
	}
	if left > 0 {
		p.checked, p.left = at, left
		return nil, 0, nil
	}
	return args, at, nil
}

// length reads the number after the type byte at buf[at], and returns where its
// line ends: 0 if it has not yet, and -1 if it is no number.
func length(buf []byte, at int) (n, end int) {
	const maxDigits = 18
	sign, first := 1, at+1
	if first < len(buf) && buf[first] == '-' {
		sign, first = -1, first+1
	}
	i := first
	for ; i < len(buf) && buf[i]-'0' <= 9 && i-first < maxDigits; i++ {
		n = n*10 + int(buf[i]-'0')
	}
	switch {
	case i == len(buf) || i+1 == len(buf) && buf[i] == '\r':
		return 0, 0
	case i == first || buf[i] != '\r' || buf[i+1] != '\n':
		return 0, -1
	case buf[first] == '0' && i > at+2: // Redis takes neither 01 nor -0
		return 0, -1
	}
	return sign * n, i + 2
}

// shortLength is length for the one or two digits of nearly every key and name, small
// enough to be inlined. For anything else it returns 0 as the end.
func shortLength(b []byte) (n, end int) {
	switch {
	case len(b) < 5 || b[1]-'0' > 9:
	case b[2] == '\r' && b[3] == '\n':
		return int(b[1] - '0'), 4
	case b[1] != '0' && b[2]-'0' <= 9 && b[3] == '\r' && b[4] == '\n':
		return int(b[1]-'0')*10 + int(b[2]-'0'), 5
	}
	return 0, 0
}
