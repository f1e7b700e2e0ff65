package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Reply is one RESP2 or RESP3 value.
type Reply struct {
	Type  byte    // its first byte
	Raw   string  // all its bytes
	Text  string  // a string, an error, or the digits of a number
	Items []Reply // an aggregate's elements; a map's keys and values in turn
	Null  bool
}

// String prints a reply briefly, for comparisons: OK, 1, nil, [HIT v nil], or an
// error's text after a minus sign.
func (r Reply) String() string {
	switch {
	case r.Null:
		return "nil"
	case r.Items != nil:
		return fmt.Sprint(r.Items)
	case r.Err() != nil:
		return "-" + r.Text
	}
	return r.Text
}

// Err returns an error reply as an error, and nil for any other.
func (r Reply) Err() error {
	if r.Type == '-' || r.Type == '!' {
		return errors.New(r.Text)
	}
	return nil
}

// Int returns the number in Text, or 0.
func (r Reply) Int() int64 {
	n, _ := strconv.ParseInt(r.Text, 10, 64)
	return n
}

func readReply(reader *bufio.Reader) (Reply, error) {
	line, err := reader.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	header, ended := strings.CutSuffix(line[1:], "\r\n")
	if !ended || !strings.Contains("+-:,#(_$=!*~>%", line[:1]) {
		return Reply{}, fmt.Errorf("not RESP: %q", line)
	}
	r := Reply{Type: line[0], Raw: line, Null: line[0] == '_'}
	if strings.Contains("+-:,#(_", line[:1]) {
		r.Text = header
		return r, nil
	}
	size, err := strconv.Atoi(header)
	switch {
	case err != nil:
	case size < 0:
		r.Null = true
	case strings.Contains("$=!", line[:1]):
		err = r.readText(reader, size)
	case r.Type == '%':
		err = r.readItems(reader, 2*size)
	default:
		err = r.readItems(reader, size)
	}
	return r, err
}

func (r *Reply) readText(reader *bufio.Reader, size int) error {
	body := make([]byte, size+2)
	if _, err := io.ReadFull(reader, body); err != nil {
		return err
	}
	if string(body[size:]) != "\r\n" {
		return fmt.Errorf("a string of %d bytes ends in %q", size, body[size:])
	}
	start := len(r.Raw)
	r.Raw += string(body)
	r.Text = r.Raw[start : start+size]
	return nil
}

func (r *Reply) readItems(reader *bufio.Reader, count int) error {
	raw := []byte(r.Raw)
	r.Items = make([]Reply, count)
	for i := range r.Items {
		item, err := readReply(reader)
		if err != nil {
			return err
		}
		r.Items[i], raw = item, append(raw, item.Raw...)
	}
	r.Raw = string(raw)
	return nil
}
