// Package claims keeps track of the plain reads that are taken to be loading a key, under a
// guard with AUTO. It reads no clock and knows nothing of the keyspace. Times are in milliseconds.
//
// The first read that finds a key missing claims it, and gets its miss at once. Other reads of
// the key are held until it is written, or until the claim is spent. A claim decides only when
// a read is answered, and never what the answer is. So it is always safe to lose one.
//
//	Free ──a miss──▶ Loading ──HOLD ends──▶ Spent ──a minute──▶ Free
//
// A miss that is over its guard's budget is Queued first. A write makes any claim Free.
package claims

import "encoding/binary"

// spentTime is how long a key is not held again, after a hold has come to nothing.
const spentTime = 60_000

// A State says what becomes of a read that misses the key.
type State uint8

// The states.
const (
	Free    State = iota // it may claim the key
	Queued               // it may claim the key when its turn in the budget comes
	Loading              // it is held
	Spent                // it is answered
)

// A Claim is what is known of a missing key. The zero Claim is Free.
type Claim struct {
	// Round is a token that stays the same until the key gets a value. A connection that
	// was given the miss is not held in the same round, since it may be the loader.
	Round uint64
	Place uint64 // the token of its place, or of its ticket, in the budget
	Until int64  // when the claim is spent
	State State  // until then
}

// At returns the claim's state at a time.
func (c Claim) At(now int64) State {
	switch {
	case c.State == Free || now >= c.Deadline():
		return Free
	case now >= c.Until:
		return Spent
	}
	return c.State
}

// Deadline is when the claim is forgotten.
func (c Claim) Deadline() int64 { return c.Until + spentTime }

// Size is the length of an encoded Claim.
const Size = 25

var le = binary.LittleEndian

// Bytes encodes the claim.
func (c Claim) Bytes() []byte {
	b := le.AppendUint64(make([]byte, 0, Size), c.Round)
	b = le.AppendUint64(b, c.Place)
	b = le.AppendUint64(b, uint64(c.Until))
	return append(b, byte(c.State))
}

// Parse reads what Bytes returned.
func Parse(b []byte) Claim {
	return Claim{le.Uint64(b), le.Uint64(b[8:]), int64(le.Uint64(b[16:])), State(b[24])}
}
