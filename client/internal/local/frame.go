package local

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A frame is one RESP3 value, of the few kinds that a session is sent.
type frame struct {
	kind  byte
	text  string
	items []frame
}

func readFrame(r *bufio.Reader) (frame, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return frame{}, err
	}
	f := frame{kind: line[0], text: strings.TrimSuffix(line[1:], "\r\n")}
	if strings.IndexByte("+-:_", f.kind) >= 0 {
		return f, nil
	}
	n, err := strconv.ParseUint(f.text, 10, 31)
	if err != nil || strings.IndexByte("$*>", f.kind) < 0 {
		return frame{}, fmt.Errorf("unexpected reply %.40q", line)
	}
	if f.kind == '$' {
		data := make([]byte, n+2)
		_, err = io.ReadFull(r, data)
		return frame{kind: f.kind, text: string(data[:n])}, err
	}
	for range n {
		item, err := readFrame(r)
		if err != nil {
			return frame{}, err
		}
		f.items = append(f.items, item)
	}
	return f, nil
}
