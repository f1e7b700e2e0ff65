//go:build external

package differential

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/tests/harness"
)

// A judge compares the replies of one connection to each server.
type judge struct {
	// ordered means that every hash and set is compact, so that even the order
	// of its members must match.
	ordered bool
	queued  []command
}

// agree reports whether Corral's reply is as good as Redis's.
func (j *judge) agree(c command, redis, corral harness.Reply) bool {
	switch name := c.Name(); {
	case redis.Raw == "+QUEUED\r\n":
		j.queued = append(j.queued, c)
	case name == "MULTI" && redis.Err() == nil:
		j.queued = nil
	case name == "EXEC" && len(redis.Items) > 0 && sameHeader(redis, corral):
		for i, queued := range j.queued {
			if !j.agree(queued, redis.Items[i], corral.Items[i]) {
				return false
			}
		}
		return true
	}
	if redis.Raw == corral.Raw || knownDifference(c, redis, corral) {
		return true
	}
	return redis.Err() == nil && corral.Err() == nil && j.equivalent(c, redis, corral)
}

// equivalent allows for what two Redis servers would not agree on either.
func (j *judge) equivalent(c command, a, b harness.Reply) bool {
	switch c.Name() {
	case "TTL", "EXPIRETIME":
		return near(a, b, int64(harness.Patience.Seconds()))
	case "PTTL", "PEXPIRETIME":
		return near(a, b, harness.Patience.Milliseconds())
	case "RANDOMKEY", "SPOP", "SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER":
		return sameShape(a, b)
	case "KEYS", "SINTER", "SUNION", "SDIFF":
		return sameItems(a, b, 1)
	case "SMEMBERS":
		return !j.keepsOrder(c[1]) && sameItems(a, b, 1)
	case "HKEYS", "HVALS":
		return !j.ordered && sameItems(a, b, 1)
	case "HGETALL":
		return !j.ordered && sameItems(a, b, 2)
	case "SCAN":
		return sameScan(c[1], a, b, 1)
	case "SSCAN":
		return !j.keepsOrder(c[1]) && sameScan(c[2], a, b, 1)
	case "HSCAN":
		return !j.ordered && sameScan(c[2], a, b, 2)
	case "ZSCAN":
		return sameScan(c[2], shortScores(a), shortScores(b), 2)
	}
	return false
}

// keepsOrder tells the sets that only SADD has filled from those that store a
// result, whose order follows from how Redis computed it.
func (j *judge) keepsOrder(key string) bool { return j.ordered && strings.HasPrefix(key, "set") }

func near(a, b harness.Reply, slack int64) bool {
	return a.Type == b.Type && a.Int() > 0 && b.Int() > 0 && max(a.Int()-b.Int(), b.Int()-a.Int()) <= slack
}

func sameHeader(a, b harness.Reply) bool {
	return a.Type == b.Type && a.Null == b.Null && len(a.Items) == len(b.Items)
}

func sameShape(a, b harness.Reply) bool {
	return sameHeader(a, b) && slices.EqualFunc(a.Items, b.Items, sameShape)
}

// sameItems ignores the order of groups of width items.
func sameItems(a, b harness.Reply, width int) bool {
	sorted := func(r harness.Reply) (groups []string) {
		for items := range slices.Chunk(r.Items, width) {
			var group strings.Builder
			for _, item := range items {
				group.WriteString(item.Raw)
			}
			groups = append(groups, group.String())
		}
		slices.Sort(groups)
		return groups
	}
	return sameHeader(a, b) && slices.Equal(sorted(a), sorted(b))
}

// sameScan compares the items only of scans that ran from start to end.
func sameScan(cursor string, a, b harness.Reply, width int) bool {
	if !sameHeader(a, b) {
		return false
	}
	whole := cursor == "0" && a.Items[0].Text == "0" && b.Items[0].Text == "0"
	return !whole || sameItems(a.Items[1], b.Items[1], width)
}
