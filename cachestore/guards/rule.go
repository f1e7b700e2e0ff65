// Package guards limits what the keys under a prefix may ask of the origin. It reads no
// clock and knows nothing of the keyspace. Times are in milliseconds.
//
// A key's lock stops many callers from loading one key. It does nothing when each caller
// misses another key, as after a flush, or when ids are made up. So a [Rule] first screens
// the miss: an id that cannot exist is not loaded. A load that is left must then fit the
// budget, and pass the breaker, of every [Guard] that covers its key.
//
// A place in the budget outlives its token, because of this race:
//
//  1. A caller is granted a load, takes the last place, and starts its query.
//  2. A writer deletes the key, which fences the token. The query is still running.
//  3. Another caller misses. If step 2 had freed the place, the origin would now run
//     one query too many, and one more for each further write.
//
// So a place is held from [Guard.Start] until [Guard.Finish], or until its lock time is over.
package guards

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// The limits of a rule.
const (
	MaxPrefix  = 256       // bytes, which also bounds the lookups on a miss
	MaxBudget  = 1_000_000 // for MAXLOADS and RATE
	MaxBreaker = 10_000
	MaxHold    = 60_000
)

// defaultHold is under the shortest timeout that clients usually have.
const defaultHold = 900

// A Rule is what GUARD.SET says of the keys under a prefix. A number of 0 sets no limit.
//
// A new option needs a field here, its bytes in encoding.go, and a row in the table in
// commands/stampede/guard_options.go, which parses and prints it.
type Rule struct {
	Prefix   string
	Literal  bool // its stars are ordinary characters, as it was set under rules 1
	Filter   []byte
	Pattern  string // MATCH as it was given
	match    *regexp.Regexp
	sizes    [rules.Latest + 1]int // of match, under each version of the rules
	MaxLoads int
	Each     int // MAXLOADS for each value of the stars
	Rate     int
	Breaker  int
	loads.Aging
	Auto        bool
	Hold        int64 // as it was given, or 0; see HoldTime
	HasAbsentAs bool
	AbsentAs    string
	Evict       table.Preference // its own; without one it inherits that of a less specific guard
}

// HoldTime is the longest that AUTO holds a miss back.
func (r *Rule) HoldTime() int64 { return cmp.Or(r.Hold, defaultHold) }

// MeansAbsent reports whether value is the rule's ABSENTAS, which stands for no row.
func (r *Rule) MeansAbsent(value []byte) bool { return r.HasAbsentAs && r.AbsentAs == string(value) }

// SetMatch makes the rule accept only items that match pattern as a whole. It bounds the
// pattern's size, since counted repeats make a short one large. It returns the steps that
// it has cost, whether or not it failed.
func (r *Rule) SetMatch(pattern string, version rules.Version) (steps int, err error) {
	steps = rules.ParseSteps * len(pattern)
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return steps, err
	}
	size := version.PatternSize(pattern)
	steps += rules.CompileSteps * size
	if limit := version.Limits().PatternSize; size > limit {
		return steps, fmt.Errorf("it takes %d steps for each byte, over the limit of %d", size, limit)
	}
	return steps, r.compileMatch(pattern)
}

func (r *Rule) compileMatch(pattern string) (err error) {
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return err
	}
	r.Pattern = pattern
	for v := rules.V1; v <= rules.Latest; v++ {
		r.sizes[v] = v.PatternSize(pattern)
	}
	r.match, err = regexp.Compile(`^(?:` + pattern + `)$`)
	return err
}

// HasMatch reports whether SetMatch was called.
func (r *Rule) HasMatch() bool { return r.match != nil }

// Malformed reports whether MATCH rules item out, and tells work the steps that this took. An
// item that could take too long to match is let through, as a filter does when it is unsure.
func (r *Rule) Malformed(item []byte, version rules.Version, work func(steps int)) bool {
	steps := len(item) * r.sizes[version]
	if r.match == nil || steps > rules.MaxMatchSteps {
		return false
	}
	work(steps)
	return !r.match.Match(item)
}
