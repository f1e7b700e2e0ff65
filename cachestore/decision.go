package cachestore

import (
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/rules"
)

// A Status tells a caller what to do about a key.
type Status uint8

// The statuses. Loading and Miss come from Peek alone.
const (
	Hit Status = iota
	Stale
	Refresh
	Load
	Retry
	Absent
	Loading
	Miss
)

func (s Status) String() string {
	return [...]string{"HIT", "STALE", "REFRESH", "LOAD", "RETRY", "ABSENT", "LOADING", "MISS"}[s]
}

// A Cause says why a caller was not sent to the origin.
type Cause uint8

// The causes.
const (
	NoCause    Cause = iota
	Marked           // an absent marker
	Malformed        // a guard's MATCH
	Filtered         // a filter
	BackingOff       // the key's own failure
	Broken           // a guard's breaker
	Locked           // another caller's load
	Throttled        // a guard's MAXLOADS, EACH or RATE
	Overloaded       // the limit on locks
)

// An Ask is a request for a value or, failing that, for the right to load it.
type Ask struct {
	Lock         int64
	Call         []byte // names one call, so that a resend gets the same token
	Filter, Item []byte
	Parent       Parent
	Fresh        bool // a stale value counts as none
	WithTags     bool // the reply is to have the tags too
	NoGrant      bool // the caller may have gone, so it must not get the lock
	plain        bool
}

// ErrInsideItself is the error for a load that would wait for a load that it is inside.
var ErrInsideItself = errors.New("ERR this key's own load is asking for it, and would wait for itself; have the loader read the origin, not the key")

// A Parent names the load that another is inside. Its Token is 0 if there is none.
type Parent struct {
	Key   []byte
	Token uint64
}

// batch names the query that the key is for, or is 0 if it is on its own. A load inside
// another is a query apart from that one, even if it has the same ID.
func (ask *Ask) batch(version rules.Version) uint64 {
	if version < rules.V2 || len(ask.Call) == 0 {
		return 0
	}
	return xxh3.HashSeed(ask.Call, ask.Parent.Token) | 1
}

// A Decision answers an Ask.
type Decision struct {
	Status Status
	Cause  Cause
	Value  []byte // with Hit, Stale and Refresh
	Token  uint64 // with Refresh and Load
	// Grantable means that the caller would get a token, but the read cannot write.
	Grantable bool
	// Granted means that the token is new, and not given again to a resent call.
	Granted bool
	// Passed names the complete filter that let a miss through, if one did.
	Passed []byte
	// With the cause Locked: whose load to wait for, and until when.
	Holder   uint64
	LockEnds int64
}
