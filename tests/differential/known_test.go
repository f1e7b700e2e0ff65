//go:build external

package differential

import (
	"slices"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/tests/grammar"
	"github.com/corral-cache/corral/tests/harness"
)

// This file has the differences that the compatibility page lists.

// overflowsInRedis reports whether Redis's arithmetic may wrap around on a command:
// it then finds an index that is out of range, or saturates at the wrong end.
func overflowsInRedis(c command) bool {
	return slices.ContainsFunc(c, func(arg string) bool {
		n, err := strconv.ParseInt(arg, 10, 64)
		return err == nil && (c.Name() == "LSET" && n != int64(int32(n)) || n < -1<<62 && c.Has("SAT") && c.Has("SET"))
	})
}

// announcedDifferently reports whether a command's keyspace events may differ. Corral
// takes a SET whose time has passed for a deletion, and announces a string that a
// failed BITFIELD has grown.
func announcedDifferently(c command) bool {
	past := slices.ContainsFunc(c, func(arg string) bool {
		n, err := strconv.ParseInt(arg, 10, 64)
		return err == nil && n < grammar.FarTime
	})
	return c.Name() == "SET" && past && (c.Has("EXAT") || c.Has("PXAT")) || c.Name() == "BITFIELD" && c.Has("FAIL")
}

// knownDifference accepts another spelling of the same score.
func knownDifference(c command, redis, corral harness.Reply) bool {
	if !strings.HasPrefix(strings.TrimPrefix(c.Name(), "B"), "Z") {
		return false
	}
	return sameButForSpelling(redis, corral)
}

func sameButForSpelling(a, b harness.Reply) bool {
	return sameHeader(a, b) && respell(a.Text) == respell(b.Text) && slices.EqualFunc(a.Items, b.Items, sameButForSpelling)
}

// respell undoes two liberties that Redis takes with a score, depending on how
// it stores the set: it may keep the sign of zero, and may print more digits
// than the number needs.
func respell(text string) string {
	score, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return text
	case text == "-0":
		return "0"
	case len(text) < 16:
		return text
	}
	return strconv.FormatFloat(score, 'g', -1, 64)
}

// shortScores rewrites the scores in a reply to ZSCAN, where Redis prints 17
// digits if the set is large.
func shortScores(r harness.Reply) harness.Reply {
	for pair := range slices.Chunk(r.Items[1].Items, 2) {
		if score, err := strconv.ParseFloat(pair[1].Text, 64); err == nil {
			pair[1].Raw = respell(strconv.FormatFloat(score, 'g', -1, 64))
		}
	}
	return r
}
