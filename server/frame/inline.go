package frame

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

const errQuotes = Error("unbalanced quotes in request")

// inline reads a command as a person types it.
func (p *Parser) inline(buf []byte, args [][]byte) ([][]byte, int, error) {
	buf = buf[:min(len(buf), MaxInline)]
	end := bytes.IndexByte(buf[p.checked:], '\n')
	if end < 0 {
		p.checked = len(buf)
		if len(buf) == MaxInline {
			return args, 0, Error("too big inline request")
		}
		return args, 0, nil
	}
	end, p.checked = p.checked+end, 0
	all, err := Split(buf[:end], args)
	if err == nil && isHTTP(all[len(args):]) {
		// A web page can make a browser send this, with commands in the body.
		err = Error("this port speaks the Redis protocol, not HTTP")
	}
	if err != nil {
		return args, 0, err
	}
	return all, end + 1, nil
}

func isHTTP(words [][]byte) bool {
	if len(words) == 0 {
		return false
	}
	if first := string(words[0]); strings.EqualFold(first, "POST") || strings.EqualFold(first, "Host:") {
		return true
	}
	methods := []string{"GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "PRI"} // none is a command of three words
	return len(words) == 3 && slices.Contains(methods, string(words[0])) && bytes.HasPrefix(words[2], []byte("HTTP/"))
}

// Split appends the words of line to args, with redis-cli's quoting.
func Split(line []byte, args [][]byte) ([][]byte, error) {
	words := make([]byte, 0, len(line))
	for {
		line = bytes.TrimLeft(line, spaces)
		if len(line) == 0 {
			return args, nil
		}
		start := len(words)
		for len(line) > 0 && strings.IndexByte(wordEnds, line[0]) < 0 {
			if b := line[0]; b != '"' && b != '\'' {
				words, line = append(words, b), line[1:]
				continue
			}
			var ok bool
			words, line, ok = unquote(words, line)
			if !ok {
				return nil, errQuotes
			}
			break
		}
		args = append(args, words[start:len(words):len(words)])
	}
}

// As in Redis, not every space ends a word that has no quotes.
const (
	wordEnds = " \t\r\n"
	spaces   = wordEnds + "\v\f"
)

func isSpace(b byte) bool { return strings.IndexByte(spaces, b) >= 0 }

// unquote appends the quoted text that line starts with, which must end its word.
func unquote(word, line []byte) (_, rest []byte, ok bool) {
	quote := line[0]
	for line = line[1:]; len(line) > 0; {
		b, size := line[0], 1
		switch {
		case b == quote:
			return word, line[1:], len(line) == 1 || isSpace(line[1])
		case b != '\\' || len(line) == 1:
		case quote == '"':
			b, size = unescape(line)
		case line[1] == '\'':
			b, size = '\'', 2
		}
		word, line = append(word, b), line[size:]
	}
	return nil, nil, false
}

func unescape(escape []byte) (b byte, size int) {
	if len(escape) >= 4 && escape[1] == 'x' {
		if n, err := strconv.ParseUint(string(escape[2:4]), 16, 8); err == nil {
			return byte(n), 4
		}
	}
	if i := strings.IndexByte("nrtba", escape[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return escape[1], 2
}
