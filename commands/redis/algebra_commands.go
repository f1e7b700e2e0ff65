package redis

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// operandArgs returns the arguments after the destination, which only a write has.
func operandArgs(c *commands.Call) commands.Options {
	if c.Cmd.Is(commands.Writes) {
		return c.Args[2:]
	}
	return c.Args[1:]
}

func combineSets(op operation) func(*commands.Call) error {
	return func(c *commands.Call) error {
		f, err := readFormula(c, operandArgs(c), false)
		if err != nil {
			return err
		}
		members, err := op(f)
		if err != nil {
			return err
		}
		if c.Cmd.Is(commands.Writes) {
			s := collection.NewSet()
			addAll(s, members)
			return storeResult(c, c.Args[1], s, c.Cmd.Name)
		}
		distinct(c, collect(members))
		return nil
	}
}

func distinct(c *commands.Call, members []scoredMember) {
	c.Set(len(members))
	for _, m := range members {
		c.Bulk(m.member)
	}
}

func sunion(c *commands.Call) error {
	f, err := readFormula(c, operandArgs(c), false)
	if err == nil {
		err = f.visit(visits(f.operands...))
	}
	if err != nil {
		return err
	}
	switch {
	case c.Cmd.Is(commands.Writes):
		return storeResult(c, c.Args[1], plainUnion(f.operands), c.Cmd.Name)
	case f.operands[0].Encoding() == "intset": // a Set is slower to fill, but sorts integers as Redis does
		members(c, plainUnion(f.operands))
	default:
		members, _ := union(f)
		distinct(c, collect(members))
	}
	return nil
}

func combineSortedSets(op operation, weighted bool) func(*commands.Call) error {
	return func(c *commands.Call) error {
		f, o, err := readCountedFormula(c)
		withScores := false
		for err == nil && len(o) > 0 {
			switch {
			case !c.Cmd.Is(commands.Writes) && o.Take("withscores", 0):
				withScores = true
			case weighted:
				err = f.parseOption(&o)
			default:
				err = commands.ErrSyntax
			}
		}
		if err != nil {
			return err
		}
		members, err := op(f)
		if err != nil {
			return err
		}
		ranked := collect(members)
		slices.SortFunc(ranked, compareScored)
		return deliverRanked(c, ranked, withScores)
	}
}

// readCountedFormula reads "numkeys key [key ...]", and returns what follows.
func readCountedFormula(c *commands.Call) (f formula, rest commands.Options, err error) {
	o := operandArgs(c)
	n, err := commands.ParseInt(o.Next())
	switch {
	case err != nil:
		return f, nil, err
	case n < 1:
		return f, nil, commands.Errorf("ERR at least 1 input key is needed for '%s' command", c.Cmd.Name)
	case n > int64(len(o)):
		return f, nil, commands.ErrSyntax
	}
	f, err = readFormula(c, o[:n], true)
	return f, o[n:], err
}

func (f *formula) parseOption(o *commands.Options) error {
	if o.Take("weights", len(f.operands)) {
		for i := range f.operands {
			var ok bool
			f.operands[i].weight, ok = parseDouble(o.Next())
			if !ok {
				return commands.Error("ERR weight value is not a float")
			}
		}
		return nil
	}
	switch aggregates := o.Take("aggregate", 1); {
	case aggregates && o.Take("sum", 0):
		f.merge = sumScores
	case aggregates && o.Take("min", 0):
		f.merge = lowerScore
	case aggregates && o.Take("max", 0):
		f.merge = higherScore
	default:
		return commands.ErrSyntax
	}
	return nil
}

func collect(members iter.Seq2[[]byte, float64]) (all []scoredMember) {
	for member, score := range members {
		if len(all) == cap(all) {
			all = slices.Grow(all, len(all)+32) // append alone would copy a long one many more times
		}
		all = append(all, scoredMember{member, score})
	}
	return all
}

func compareScored(a, b scoredMember) int {
	if a.score != b.score {
		return cmp.Compare(a.score, b.score)
	}
	return bytes.Compare(a.member, b.member)
}

func deliverRanked(c *commands.Call, ranked []scoredMember, withScores bool) error {
	if c.Cmd.Is(commands.Writes) {
		z := collection.NewSortedSet()
		for _, m := range ranked {
			z.Append(m.member, m.score)
			c.Worked(rules.VisitSteps + len(m.member)/rules.BytesCopied)
		}
		return storeResult(c, c.Args[1], z, c.Cmd.Name)
	}
	pairs(c, len(ranked), withScores)
	for _, m := range ranked {
		scored(c, m.member, m.score, withScores)
	}
	return nil
}

func sinterCard(c *commands.Call) error {
	n, err := parseAtLeast(c.Args[1], 1, errNumKeys)
	if err != nil {
		return err
	}
	if n > len(c.Args)-2 {
		return commands.Error("ERR Number of keys can't be greater than number of args")
	}
	limit, err := parseCardLimit(c.Args[2+n:])
	if err != nil {
		return err
	}
	f, err := readFormula(c, c.Args[2:2+n], false)
	if err != nil {
		return err
	}
	return countCommon(c, f, limit)
}

func zinterCard(c *commands.Call) error {
	f, o, err := readCountedFormula(c)
	if err != nil {
		return err
	}
	limit, err := parseCardLimit(o)
	if err != nil {
		return err
	}
	return countCommon(c, f, limit)
}

func parseCardLimit(o commands.Options) (limit int, err error) {
	for err == nil && len(o) > 0 {
		if !o.Take("limit", 1) {
			return 0, commands.ErrSyntax
		}
		limit, err = parseAtLeast(o.Next(), 0, commands.Error("ERR LIMIT can't be negative"))
	}
	return limit, err
}

// countCommon counts an intersection, up to a limit unless that is 0.
func countCommon(c *commands.Call, f formula, limit int) error {
	members, err := intersection(f)
	if err != nil {
		return err
	}
	n := 0
	for range members {
		n++
		if n == limit {
			break
		}
	}
	c.Count(n)
	return nil
}
