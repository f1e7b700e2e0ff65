package resp

import "github.com/tidwall/redcon"

// A loan is a part of a reply that is not copied, and belongs at a place in Buf.
type loan struct {
	at      int
	content []byte
}

const (
	// MinLent is the size below which a copy costs less than a loan.
	MinLent = 32 << 10
	// maxLoans keeps the pieces within what a system takes in one call.
	maxLoans = 500
)

// BulkOrLend lends b if it may, and otherwise copies it.
func (w *Writer) BulkOrLend(b []byte, mayLend bool) {
	if mayLend {
		w.Lend(b)
	} else {
		w.Bulk(b)
	}
}

// Lend is Bulk without the copy, for bytes that will never change. The replies must
// then be taken from Pieces.
func (w *Writer) Lend(b []byte) {
	if len(b) < MinLent || len(w.loans) == maxLoans || !w.fits(len(b)) {
		w.Bulk(b)
		return
	}
	start := len(w.Buf)
	w.Buf = redcon.AppendArray(w.Buf, len(b))
	w.Buf[start] = '$'
	w.lend(b)
	w.Raw("\r\n")
}

// LendEncoded is Lend for items that are encoded already. Their header must come first.
func (w *Writer) LendEncoded(b []byte) {
	if len(b) < MinLent || len(w.loans) == maxLoans {
		w.Buf = append(w.Buf, b...)
	} else {
		w.lend(b)
	}
}

func (w *Writer) lend(b []byte) {
	w.loans = append(w.loans, loan{len(w.Buf), b})
	w.lent += len(b)
}

// Len is the size of all that has been written or lent.
func (w *Writer) Len() int { return len(w.Buf) + w.lent }

// Pieces returns all that has been written or lent, in order. Those at odd places are lent.
func (w *Writer) Pieces() [][]byte {
	pieces, from := make([][]byte, 0, 2*len(w.loans)+1), 0
	for _, l := range w.loans {
		pieces, from = append(pieces, w.Buf[from:l.at], l.content), l.at
	}
	return append(pieces, w.Buf[from:])
}

// endLoans takes back those that come after the first n bytes of Buf.
func (w *Writer) endLoans(n int) {
	for last := len(w.loans) - 1; last >= 0 && w.loans[last].at > n; last-- {
		w.lent -= len(w.loans[last].content)
		w.loans[last], w.loans = loan{}, w.loans[:last]
	}
}
