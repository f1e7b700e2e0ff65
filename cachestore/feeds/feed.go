// Package feeds holds what a cluster knows of each "corral feed": the program that reads a
// database's change log, and invalidates what has changed. Times are the log's, in milliseconds.
package feeds

import "encoding/binary"

const (
	// LeaseTime is how long a feed may be silent before another takes over.
	LeaseTime = 3000
	// MaxLag is how far a feed may be behind before its filters let everything through.
	MaxLag = 5000

	// MaxFeeds bounds the feeds of all databases.
	MaxFeeds = 100
	// MaxFilters bounds the filters of one feed.
	MaxFilters = 1000
	// MaxName bounds the bytes of a feed's name, and of its holder's.
	MaxName = 255
	// MaxPosition bounds the bytes of a position.
	MaxPosition = 16 << 10
)

// A Feed is the state that the processes which run one feed share.
type Feed struct {
	// Token is that of the latest lease, or 0 if it was ended. No other token is accepted.
	Token     uint64
	LeaseEnds int64
	// CurrentAt is a time before which every commit is known to have been applied.
	// For a feed that has never caught up, it is the time of its first lease.
	CurrentAt int64
	Holder    string
	// Position says where in the database's log to go on, in the feed's own words.
	// It is empty if the keys are not known to be right for any position.
	Position string
}

// Held reports whether a process has the lease at this time.
func (f *Feed) Held(now int64) bool { return f.Token != 0 && now < f.LeaseEnds }

// Lag returns how many milliseconds of commits may be yet to be applied.
func (f *Feed) Lag(now int64) int64 { return max(now-f.CurrentAt, 0) }

// The encoding is three numbers, the length of the holder, the holder and the position.
const headerSize = 3*8 + 1

// Encode returns the bytes for Decode.
func (f *Feed) Encode() []byte {
	b := binary.LittleEndian.AppendUint64(nil, f.Token)
	b = binary.LittleEndian.AppendUint64(b, uint64(f.LeaseEnds))
	b = binary.LittleEndian.AppendUint64(b, uint64(f.CurrentAt))
	b = append(b, byte(len(f.Holder)))
	b = append(b, f.Holder...)
	return append(b, f.Position...)
}

// Valid reports whether Decode can read b.
func Valid(b []byte) bool { return len(b) >= headerSize && len(b) >= holderEnd(b) }

func holderEnd(b []byte) int { return headerSize + int(b[headerSize-1]) }

// Decode reads bytes that are Valid.
func Decode(b []byte) Feed {
	return Feed{
		Token:     binary.LittleEndian.Uint64(b),
		LeaseEnds: int64(binary.LittleEndian.Uint64(b[8:])),
		CurrentAt: int64(binary.LittleEndian.Uint64(b[16:])),
		Holder:    string(b[headerSize:holderEnd(b)]),
		Position:  string(b[holderEnd(b):]),
	}
}
