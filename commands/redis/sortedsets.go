package redis

import (
	"math"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/resp"
)

func sortedSetCommands() []commands.Command {
	type zset = *collection.SortedSet
	const grows, blocks = commands.Writes | commands.Grows, commands.MayWrite | commands.Blocks
	const limit, withScores = " [LIMIT offset count]", " [WITHSCORES]"
	const ranged = "start stop [BYSCORE|BYLEX] [REV]" + limit
	const counted = "numkeys key [key ...]"
	const weighted = counted + " [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX>]"
	const chosen = counted + " <MIN|MAX> [COUNT count]"
	read, stored := commands.Keys{Count: 1}, commands.Keys{First: 1, Last: 1, Step: 1, Count: 2}
	scoreText := func(score float64) []byte { return resp.AppendDouble(nil, score) }
	return []commands.Command{
		{Name: "zadd", Args: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", Arity: -4, Keys: commands.OneKey, Members: commands.ScorePairs, Flags: grows, Run: scoreRule{}.run, Summary: "Adds members, or changes their scores."},
		{Name: "zincrby", Args: "key increment member", Arity: 4, Keys: commands.OneKey, Members: commands.ScorePairs, Flags: grows, Run: scoreRule{incr: true}.run, Summary: "Adds to a member's score."},
		{Name: "zrem", Args: "key member [member ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: commands.Writes, Run: removeMembers[zset], Summary: "Removes members."},
		{Name: "zremrangebyrank", Args: "key start stop", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: removeSpan(byRank), Summary: "Removes a range of ranks."},
		{Name: "zremrangebyscore", Args: "key min max", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: removeSpan(byScore), Summary: "Removes a range of scores."},
		{Name: "zremrangebylex", Args: "key min max", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: removeSpan(byMember), Summary: "Removes a range of members."},
		{Name: "zpopmin", Args: "key [count]", Arity: -2, Keys: commands.OneKey, Flags: commands.Writes, Run: zpop(firstEnd), Summary: "Takes the members with the lowest scores."},
		{Name: "zpopmax", Args: "key [count]", Arity: -2, Keys: commands.OneKey, Flags: commands.Writes, Run: zpop(lastEnd), Summary: "Takes the members with the highest scores."},
		{Name: "zmpop", Args: chosen, Arity: -4, Keys: read, Flags: commands.Writes, Run: multiPop(nestedPairs.pop, "min", "max"), Summary: "Takes members from the first sorted set that has any."},
		{Name: "bzpopmin", Args: "key [key ...] timeout", Arity: -3, Keys: keysThenTimeout, Flags: blocks, Run: blockingPop(flatPairs.pop, firstEnd, 3), Summary: "Takes the lowest member of one of the sorted sets, or waits for it."},
		{Name: "bzpopmax", Args: "key [key ...] timeout", Arity: -3, Keys: keysThenTimeout, Flags: blocks, Run: blockingPop(flatPairs.pop, lastEnd, 3), Summary: "Takes the highest member of one of the sorted sets, or waits for it."},
		{Name: "bzmpop", Args: "timeout " + chosen, Arity: -5, Keys: commands.Keys{Count: 2}, Flags: blocks, Run: multiPop(nestedPairs.pop, "min", "max"), Summary: "ZMPOP that waits for a member."},
		{Name: "zcard", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: length[zset], Summary: "Counts the members."},
		{Name: "zscore", Args: "key member", Arity: 3, Keys: commands.OneKey, Members: commands.OneMember, Flags: commands.Reads, Run: lookUp[zset]((*commands.Call).Double), Summary: "Returns a member's score."},
		{Name: "zmscore", Args: "key member [member ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: commands.Reads, Run: lookUp[zset]((*commands.Call).Double), Summary: "Returns the scores of several members."},
		{Name: "zrank", Args: "key member [WITHSCORE]", Arity: -3, Keys: commands.OneKey, Members: commands.OneMember, Flags: commands.Reads, Run: zrank(firstEnd), Summary: "Returns a member's rank, from the lowest."},
		{Name: "zrevrank", Args: "key member [WITHSCORE]", Arity: -3, Keys: commands.OneKey, Members: commands.OneMember, Flags: commands.Reads, Run: zrank(lastEnd), Summary: "Returns a member's rank, from the highest."},
		{Name: "zcount", Args: "key min max", Arity: 4, Keys: commands.OneKey, Flags: commands.Reads, Run: countSpan(byScore), Summary: "Counts a range of scores."},
		{Name: "zlexcount", Args: "key min max", Arity: 4, Keys: commands.OneKey, Flags: commands.Reads, Run: countSpan(byMember), Summary: "Counts a range of members."},
		{Name: "zrange", Args: "key " + ranged + withScores, Arity: -4, Keys: commands.OneKey, Flags: commands.Reads, Run: rangeQuery{open: true}.run, Summary: "Returns a range of ranks, scores or members."},
		{Name: "zrangestore", Args: "destination key " + ranged, Arity: -5, Keys: commands.TwoKeys, Flags: grows, Run: rangeQuery{open: true}.run, Summary: "Stores what ZRANGE would return."},
		{Name: "zrevrange", Args: "key start stop" + withScores, Arity: -4, Keys: commands.OneKey, Flags: commands.Reads, Run: rangeQuery{reverse: true}.run, Summary: "ZRANGE with REV."},
		{Name: "zrangebyscore", Args: "key min max" + withScores + limit, Arity: -4, Keys: commands.OneKey, Flags: commands.Reads, Run: rangeQuery{by: byScore}.run, Summary: "ZRANGE with BYSCORE."},
		{Name: "zrevrangebyscore", Args: "key max min" + withScores + limit, Arity: -4, Keys: commands.OneKey, Flags: commands.Reads, Run: rangeQuery{by: byScore, reverse: true}.run, Summary: "ZRANGE with BYSCORE and REV."},
		{Name: "zrangebylex", Args: "key min max" + limit, Arity: -4, Keys: commands.OneKey, Flags: commands.Reads, Run: rangeQuery{by: byMember}.run, Summary: "ZRANGE with BYLEX."},
		{Name: "zrevrangebylex", Args: "key max min" + limit, Arity: -4, Keys: commands.OneKey, Flags: commands.Reads, Run: rangeQuery{by: byMember, reverse: true}.run, Summary: "ZRANGE with BYLEX and REV."},
		{Name: "zrandmember", Args: "key [count [WITHSCORES]]", Arity: -2, Keys: commands.OneKey, Flags: commands.Reads, Run: randomMembers[zset]("withscores", (*commands.Call).Double), Summary: "Returns random members; with a negative count they may repeat."},
		{Name: "zscan", Args: scanUsage, Arity: -3, Keys: commands.OneKey, Flags: commands.Reads, Run: scanMembers[zset](scoreText), Summary: "Returns some members with their scores, and a cursor."},
		{Name: "zinter", Args: weighted + withScores, Arity: -3, Keys: read, Flags: commands.Reads, Run: combineSortedSets(intersection, true), Summary: "Returns the members that all the sets have."},
		{Name: "zunion", Args: weighted + withScores, Arity: -3, Keys: read, Flags: commands.Reads, Run: combineSortedSets(union, true), Summary: "Returns the members that any of the sets has."},
		{Name: "zdiff", Args: counted + withScores, Arity: -3, Keys: read, Flags: commands.Reads, Run: combineSortedSets(difference, false), Summary: "Returns the members that only the first set has."},
		{Name: "zinterstore", Args: "destination " + weighted, Arity: -4, Keys: stored, Flags: grows, Run: combineSortedSets(intersection, true), Summary: "Stores what ZINTER would return."},
		{Name: "zunionstore", Args: "destination " + weighted, Arity: -4, Keys: stored, Flags: grows, Run: combineSortedSets(union, true), Summary: "Stores what ZUNION would return."},
		{Name: "zdiffstore", Args: "destination " + counted, Arity: -4, Keys: stored, Flags: grows, Run: combineSortedSets(difference, false), Summary: "Stores what ZDIFF would return."},
		{Name: "zintercard", Args: counted + " [LIMIT limit]", Arity: -3, Keys: read, Flags: commands.Reads, Run: zinterCard, Summary: "Counts the members that all the sets have."},
	}
}

// A scoreRule is the flags of ZADD.
type scoreRule struct{ nx, xx, gt, lt, ch, incr bool }

// parse reads the flags, and leaves the pairs of score and member.
func (r *scoreRule) parse(o *commands.Options) error {
	for r.parseFlag(o) {
		continue
	}
	switch {
	case len(*o) == 0 || len(*o)%2 != 0:
		return commands.ErrSyntax
	case r.nx && r.xx:
		return commands.Error("ERR XX and NX options at the same time are not compatible")
	case r.nx && (r.gt || r.lt) || r.gt && r.lt:
		return commands.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case r.incr && len(*o) > 2:
		return commands.Error("ERR INCR option supports a single increment-element pair")
	}
	return nil
}

func (r *scoreRule) parseFlag(o *commands.Options) bool {
	switch {
	case o.Take("nx", 0):
		r.nx = true
	case o.Take("xx", 0):
		r.xx = true
	case o.Take("gt", 0):
		r.gt = true
	case o.Take("lt", 0):
		r.lt = true
	case o.Take("ch", 0):
		r.ch = true
	case o.Take("incr", 0):
		r.incr = true
	default:
		return false
	}
	return true
}

// apply gives a member its new score if the flags allow that, and returns the score.
// A score of NaN is returned without being stored.
func (r scoreRule) apply(z *collection.SortedSet, member []byte, score float64) (_ float64, allowed, changed bool) {
	old, held := z.Get(member)
	if held && r.incr {
		score += old
	}
	if held && (r.nx || r.gt && score <= old || r.lt && score >= old) || !held && r.xx {
		return 0, false, false
	}
	changed = !math.IsNaN(score) && (!held || score != old)
	if changed {
		z.Set(member, score)
	}
	return score, true, changed
}

func (r scoreRule) run(c *commands.Call) error {
	pairs := commands.Options(c.Args[2:])
	if err := r.parse(&pairs); err != nil {
		return err
	}
	scores := make([]float64, 0, 8)
	for i := 0; i < len(pairs); i += 2 {
		score, ok := parseDouble(pairs[i])
		if !ok {
			return errNotFloat
		}
		scores = append(scores, score)
	}
	z, err := editAs[*collection.SortedSet](c, c.Args[1])
	if err != nil {
		return err
	}
	if r.incr {
		return r.increment(c, z, pairs[1], scores[0])
	}
	r.setAll(c, z, pairs, scores)
	return nil
}

func (r scoreRule) increment(c *commands.Call, z *collection.SortedSet, member []byte, by float64) error {
	had := z.Len()
	score, allowed, changed := r.apply(z, member, by)
	switch {
	case !allowed:
		c.Null()
	case math.IsNaN(score):
		return commands.Error("ERR resulting score is not a number (NaN)")
	default:
		c.Double(score)
	}
	if changed {
		edited(c, c.Args[1], z, had, "zincr")
	}
	return nil
}

func (r scoreRule) setAll(c *commands.Call, z *collection.SortedSet, pairs [][]byte, scores []float64) {
	had, changes := z.Len(), 0
	for i, score := range scores {
		if _, _, changed := r.apply(z, pairs[2*i+1], score); changed {
			changes++
		}
	}
	if changes > 0 {
		edited(c, c.Args[1], z, had, "zadd")
	}
	if r.ch {
		c.Count(changes)
	} else {
		c.Count(z.Len() - had)
	}
}

func zrank(fromLast bool) func(*commands.Call) error {
	return func(c *commands.Call) error {
		withScore := len(c.Args) == 4
		if len(c.Args) > 4 {
			return c.Cmd.ErrArity()
		}
		if withScore && !commands.Is(c.Args[3], "withscore") {
			return commands.ErrSyntax
		}
		z, err := readAs[*collection.SortedSet](c, c.Args[1])
		rank, score, held := z.Rank(c.Args[2])
		if fromLast {
			rank = z.Len() - 1 - rank
		}
		switch {
		case held && withScore:
			c.Array(2)
			c.Count(rank)
			c.Double(score)
		case held:
			c.Count(rank)
		case withScore:
			c.NullArray()
		default:
			c.Null()
		}
		return err
	}
}

func zpop(last bool) func(*commands.Call) error {
	return func(c *commands.Call) error {
		count, err := parsePopCount(c)
		if err != nil {
			return err
		}
		z, err := editAs[*collection.SortedSet](c, c.Args[1])
		if err != nil {
			return err
		}
		n := min(count, z.Len())
		if c.RESP3 && len(c.Args) == 3 {
			c.Array(n)
			return nestedPairs.pop(c, c.Args[1], z, last, n)
		}
		c.Array(2 * n)
		return flatPairs.pop(c, c.Args[1], z, last, n)
	}
}

// A scoredPop says whether each popped member and its score have an array of their own.
type scoredPop bool

const flatPairs, nestedPairs scoredPop = false, true

func (nested scoredPop) pop(c *commands.Call, key []byte, z *collection.SortedSet, last bool, n int) error {
	var size replySize
	had := z.Len()
	from, to := endRange(had, n, last)
	for member, score := range z.Range(from, to, last) {
		size.add(member)
		if nested {
			c.Array(2)
		}
		c.Bulk(member)
		c.Double(score)
	}
	if err := size.check(); err != nil || n == 0 {
		return err
	}
	z.DeleteRange(from, to)
	edited(c, key, z, had, byEnd(last, "zpopmin", "zpopmax"))
	return nil
}

// scored writes one of the members that pairs announced.
func scored(c *commands.Call, member []byte, score float64, withScore bool) {
	pair(c, member, withScore)
	if withScore {
		c.Double(score)
	}
}
