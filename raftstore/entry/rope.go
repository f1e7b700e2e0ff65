package entry

// PieceSize bounds the pieces that Append makes.
const PieceSize = 1 << 20

// A Rope is bytes in pieces. A large write travels as one, since Go cannot
// preempt a copy: one of 64 MiB can hold up the collector, and with it every
// goroutine, for long enough to cause an election.
type Rope [][]byte

// Append copies data onto the end of the rope.
func (r Rope) Append(data []byte) Rope {
	for len(data) > 0 {
		if len(r) == 0 {
			r = append(r, nil)
		} else if len(r[len(r)-1]) >= PieceSize {
			r = append(r, make([]byte, 0, PieceSize))
		}
		last := &r[len(r)-1]
		n := min(len(data), PieceSize-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
	return r
}

// Len returns the number of bytes.
func (r Rope) Len() (n int) {
	for _, piece := range r {
		n += len(piece)
	}
	return n
}

// AppendTo appends all the bytes to dst.
func (r Rope) AppendTo(dst []byte) []byte {
	for _, piece := range r {
		dst = append(dst, piece...)
	}
	return dst
}

// cut appends the first n bytes to dst, and takes them off the rope.
func (r *Rope) cut(dst []byte, n int) []byte {
	for n > 0 {
		first := &(*r)[0]
		taken := min(n, len(*first), PieceSize)
		dst, n = append(dst, (*first)[:taken]...), n-taken
		*first = (*first)[taken:]
		if len(*first) == 0 {
			*r = (*r)[1:]
		}
	}
	return dst
}
