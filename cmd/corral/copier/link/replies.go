package link

import (
	"io"
	"slices"
	"strconv"
)

const (
	maxLength = 1 << 32 // of a string or an array
	maxText   = 1 << 20
)

func number(digits []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(digits), 10, 64)
	return n, err == nil
}

// line reads a reply's first line. The text is good until the next read.
func (c *Conn) line() (kind byte, text []byte) {
	if c.err != nil {
		return 0, nil
	}
	line, err := c.in.ReadSlice('\n')
	switch {
	case err != nil:
		c.Fail(err)
	case len(line) < 3 || line[len(line)-2] != '\r':
		c.failUnexpected(line[0])
	case line[0] == '-':
		c.Fail(Refusal(line[1 : len(line)-2]))
	default:
		return line[0], line[1 : len(line)-2]
	}
	return 0, nil
}

// length reads the number of a string's or an array's first line, which for a null is -1.
func (c *Conn) length(kind byte, text []byte) int {
	n, ok := number(text)
	if !ok || n < -1 || n > maxLength {
		c.failUnexpected(kind)
		return -1
	}
	return int(n)
}

func (c *Conn) expect(want byte) []byte {
	kind, text := c.line()
	if kind != want {
		c.failUnexpected(kind)
		return nil
	}
	return text
}

func (c *Conn) discard(n int) {
	if c.err == nil {
		_, c.err = c.in.Discard(n)
	}
}

func (c *Conn) skip() {
	for left := 1; left > 0 && c.err == nil; left-- {
		switch kind, text := c.line(); kind {
		case '*':
			left += max(c.length(kind, text), 0)
		case '$':
			if n := c.length(kind, text); n >= 0 {
				c.discard(n + 2)
			}
		case '+', ':':
		default:
			c.failUnexpected(kind)
		}
	}
}

// Skip reads a whole reply, and fails if any part of it is an error.
func (c *Conn) Skip() {
	c.Settle()
	c.skip()
}

// peek returns the type of the next reply, or 0 after an error.
func (c *Conn) peek() byte {
	c.Settle()
	if c.err != nil {
		return 0
	}
	next, err := c.in.Peek(1)
	if err != nil {
		c.Fail(err)
		return 0
	}
	return next[0]
}

// Refused reads the next reply if it is an error, which then does not stick.
func (c *Conn) Refused() Refusal {
	if c.peek() != '-' {
		return ""
	}
	c.line()
	refusal, is := c.err.(Refusal) //nolint:errorlint // line has just set it
	if is {
		c.err = nil
	}
	return refusal
}

// Array reads the length of an array, whose elements come next. A null's is -1.
func (c *Conn) Array() int {
	c.Settle()
	return c.length('*', c.expect('*'))
}

// Int reads an integer.
func (c *Conn) Int() int64 {
	c.Settle()
	n, ok := number(c.expect(':'))
	if !ok {
		c.failUnexpected(':')
	}
	return n
}

// Word reads a simple string, which is good until the next read.
func (c *Conn) Word() []byte {
	c.Settle()
	return c.expect('+')
}

// Text reads a bulk string of up to 1 MiB, or a null as the empty one.
func (c *Conn) Text() string {
	mark := len(c.held)
	text := string(c.Items(1, maxText).First())
	c.held = c.held[:mark]
	return text
}

// Items reads n bulk strings and leaves nulls out. They are good until Release. If they
// take over limit bytes they are dropped.
func (c *Conn) Items(n, limit int) (items Items) {
	c.Settle()
	start := len(c.held)
	for ; n > 0 && c.err == nil; n-- {
		size := c.length('$', c.expect('$'))
		if size < 0 {
			continue
		}
		items.Len++
		items.Size += size
		items.Longest = max(items.Longest, size)
		items.Dropped = items.Dropped || len(c.held)-start+size > limit
		if items.Dropped {
			c.discard(size + 2)
		} else {
			c.hold(size)
		}
	}
	if items.Dropped || c.err != nil {
		c.held = c.held[:start]
	}
	items.Raw = slices.Clip(c.held[start:])
	return items
}

// hold reads a string whose first line has been read, and keeps it with that line.
func (c *Conn) hold(size int) {
	c.held = append(c.held, '$')
	c.held = strconv.AppendInt(c.held, int64(size), 10)
	c.held = append(c.held, '\r', '\n')
	start := len(c.held)
	c.held = slices.Grow(c.held, size+2)[:start+size+2]
	_, c.err = io.ReadFull(c.in, c.held[start:])
}

// Held returns the bytes of the Items that have been read since Release.
func (c *Conn) Held() int { return len(c.held) }

// Release lets the Conn use the memory of all Items again.
func (c *Conn) Release() { c.held = c.held[:0] }
