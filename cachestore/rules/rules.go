// Package rules names the versions of the state machine's behaviour, and holds the
// frozen numbers on which a replay depends.
//
// The log holds commands and not their effects. Every node, and every later release,
// must therefore do the same with an entry. So each entry names the rules by which it
// is applied, and code that behaves differently under older rules says so by comparing
// with a version of this package. To find all such code, search for "rules.V".
package rules

import "fmt"

// A Version is one set of rules. A cluster's version never goes down.
type Version uint8

const (
	// V1 is the behaviour of release 0.1.0. It serves only what that release stored,
	// and a cluster that is being upgraded from it.
	V1 Version = 1 + iota

	// V2 differs from V1 in these ways:
	//
	//   - Each command has random numbers of its own, whatever those before it drew.
	//   - A turn ends by the content of its replies, and not by their encoded length.
	//   - A batch of writes ends at BatchSteps, and the rest of it is logged again.
	//   - A guard's pattern is measured by its text, and not by Go's compiled program.
	//   - Scripts, transactions and patterns have higher Limits.
	//   - A fill that is kept as stale does not outlast its ttl.
	//   - The nodes keep a checksum of what they apply.
	//   - BF.REBUILD COMMIT refuses a build that rules out most of the keys under its guards.
	//   - ZRANGEBYLEX and its kin answer as Redis does when the scores differ.
	//   - An open breaker keeps no loader's message, and gives none to callers of other keys.
	//   - KEYS and SCAN list a key that a GETORLOCK token can still fill.
	//   - Entries and snapshots hold the offset of the log's time from the time of day.
	//   - A string from a plain write is no copy to evict, and a lock is spared. Guards have
	//     EVICT, there is the policy ttl, and OOM names its cure.
	//   - There are PREFIX.DEL and PREFIX.INVALIDATE, and a kind of payload for their steps.
	//   - Values and markers can carry tags, by which they are deleted and invalidated.
	//   - AUTO holds a miss back for up to HOLD, and keeps no value past its ttl.
	//   - A * in a guard's prefix is one segment. A load must fit every guard that covers it, and
	//     EACH. Keys under one ID share a place, and a load INSIDE another can borrow one.
	//   - A ttl can be FOREVER, and a fill that is refused for its arguments gives its token up.
	//   - A command that allocates far more than it carries waits until keys are evicted for it.
	//     Writes that find the store far over its limit are logged again, and get no OOM.
	//   - A payload can start with its caller's rights, which limit scripts and lists of keys.
	//   - There are DELIFEQ, GETORLOCK's WITHTAGS, BF.SCANDUMP, BF.LOADCHUNK, TRAITS.GET and TRAITS.SET.
	//   - There are the FEED commands, and a filter whose feed is behind rules nothing out.
	V2

	// Latest is the highest version that this build knows.
	Latest = V2
)

// An UnknownError says that a node has met something that only a later release can have
// written. The node must stop, since to skip it would be to differ from the others.
type UnknownError struct{ What string }

func (e *UnknownError) Error() string {
	return fmt.Sprintf("%s is unknown to this version of Corral, which knows the rules up to %d: run the version that wrote it, or a later one", e.What, Latest)
}

// Unknown returns an UnknownError.
func Unknown(format string, args ...any) error {
	return &UnknownError{fmt.Sprintf(format, args...)}
}

// Check returns an UnknownError unless this build can apply the rules v.
func (v Version) Check() error {
	if v > Latest {
		return Unknown("version %d of the rules", v)
	}
	return nil
}
