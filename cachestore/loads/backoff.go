package loads

import (
	"strings"

	"github.com/corral-cache/corral/cachestore/object"
)

const (
	firstBackoff = 100
	quietTime    = 60_000 // after this long without a failure, the delay starts over
	maxMessage   = 256
)

// A Backoff keeps callers from an origin that has failed, twice as long after each failure.
type Backoff struct {
	failed  int64 // when it last did; 0 for never
	delay   int64
	Message string // from the loader that failed
}

// Fail starts the next delay, which is at most limit.
func (b *Backoff) Fail(now, limit int64, message []byte) {
	if now-b.failed >= quietTime {
		b.delay = 0
	}
	b.failed, b.delay = now, min(max(2*b.delay, firstBackoff), limit)
	b.Message = strings.ToValidUTF8(string(message[:min(len(message), maxMessage)]), "") // the cut may split a character
}

// Active reports whether there has been a failure, even if its delay is over.
func (b *Backoff) Active() bool { return b.failed != 0 }

// Ends is when the origin may be tried again.
func (b *Backoff) Ends() int64 { return b.failed + b.delay }

// Encode writes the Backoff into a snapshot.
func (b *Backoff) Encode(e *object.Encoder) {
	e.Int(b.failed)
	e.Int(b.delay)
	e.Text(b.Message)
}

// DecodeBackoff reads what Encode wrote.
func DecodeBackoff(d *object.Decoder) Backoff { return Backoff{d.Int(), d.Int(), d.Text()} }
