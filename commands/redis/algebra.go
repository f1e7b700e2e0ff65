package redis

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// This file has the unions, intersections and differences of sets and sorted sets.

// An operand is a set or a sorted set, with the weight of its scores.
type operand struct {
	scoredMembers
	weight float64
}

type scoredMembers interface {
	container
	Encoding() string
	All() iter.Seq2[[]byte, float64]
	Get(member []byte) (score float64, ok bool)
}

// unscored is a set in which every member scores 1.
type unscored struct{ *collection.Set }

func (s unscored) Get(member []byte) (float64, bool) { return 1, s.Has(member) }

func (s unscored) All() iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		s.Set.All()(func(member, _ []byte) bool { return yield(member, 1) })
	}
}

// A formula is the operands of one command, and how a member's scores are merged.
type formula struct {
	operands []operand
	merge    func(total, score float64) float64
	call     *commands.Call // which pays for the work
	steps    int            // for each visit
}

// An operation yields each member of the result once, or refuses too large a job.
type operation func(formula) (iter.Seq2[[]byte, float64], error)

func readFormula(c *commands.Call, keys [][]byte, takesSorted bool) (formula, error) {
	f := formula{make([]operand, len(keys)), sumScores, c, rules.VisitSteps}
	if takesSorted {
		f.steps = rules.RankSteps
	}
	for i, key := range keys {
		s, err := readAs[*collection.Set](c, key)
		f.operands[i] = operand{unscored{s}, 1}
		if err != nil && takesSorted {
			f.operands[i].scoredMembers, err = readAs[*collection.SortedSet](c, key)
		}
		if err != nil {
			return formula{}, err
		}
	}
	return f, nil
}

// orZero turns NaN, which a sum or product of infinite scores can be, into 0.
func orZero(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

// weigh keeps the product from being fused with a later sum, which only some
// processors would do.
func (o operand) weigh(score float64) float64 { return float64(score * o.weight) }

func sumScores(total, score float64) float64 { return orZero(total + score) }

func lowerScore(total, score float64) float64 {
	if score < total {
		return score
	}
	return total
}

func higherScore(total, score float64) float64 { return -lowerScore(-total, -score) }

// smallestFirst is also the order in which Redis adds scores, and so rounds them.
func (f formula) smallestFirst() {
	slices.SortStableFunc(f.operands, func(a, b operand) int { return cmp.Compare(a.Len(), b.Len()) })
}

// visits is what it costs to go through the operands.
func visits(operands ...operand) (n int) {
	for _, o := range operands {
		n += o.Len() + int(o.Size()/rules.BytesPerVisit)
	}
	return n
}

func (f formula) visit(elements int) error { return f.call.Visit(elements, f.steps) }

func intersection(f formula) (iter.Seq2[[]byte, float64], error) {
	f.smallestFirst()
	first, rest := f.operands[0], f.operands[1:]
	return func(yield func([]byte, float64) bool) {
	members:
		for member, total := range first.All() {
			total = orZero(first.weigh(total))
			for _, o := range rest {
				score, held := o.Get(member)
				if !held {
					continue members
				}
				total = f.merge(total, o.weigh(score))
			}
			if !yield(member, total) {
				return
			}
		}
	}, f.visit(visits(first) * len(f.operands))
}

type scoredMember struct {
	member []byte
	score  float64
}

func union(f formula) (iter.Seq2[[]byte, float64], error) {
	f.smallestFirst()
	return func(yield func([]byte, float64) bool) {
		least := f.operands[len(f.operands)-1].Len()
		all, places := make([]scoredMember, 0, least), make(map[string]int, least)
		for _, o := range f.operands {
			for member, score := range o.All() {
				score = orZero(o.weigh(score))
				if i, seen := places[string(member)]; seen {
					all[i].score = f.merge(all[i].score, score)
				} else {
					places[string(member)], all = len(all), append(all, scoredMember{member, score})
				}
			}
		}
		for _, m := range all {
			if !yield(m.member, m.score) {
				return
			}
		}
	}, f.visit(visits(f.operands...))
}

// plainUnion is union without the scores.
func plainUnion(operands []operand) *collection.Set {
	s := collection.NewSet()
	for _, o := range operands {
		addAll(s, o.All())
	}
	return s
}

func addAll(s *collection.Set, members iter.Seq2[[]byte, float64]) {
	for member := range members {
		s.Add(member)
	}
}

func difference(f formula) (iter.Seq2[[]byte, float64], error) {
	first, rest := f.operands[0], f.operands[1:]
	probes, total := visits(first)*len(f.operands), visits(f.operands...)
	return func(yield func([]byte, float64) bool) {
		if probes > 4*total { // many small operands are quicker to probe as one
			rest = []operand{{unscored{plainUnion(rest)}, 1}}
		}
		for member, score := range first.All() {
			has := func(o operand) bool { _, held := o.Get(member); return held }
			if !slices.ContainsFunc(rest, has) && !yield(member, score) {
				return
			}
		}
	}, f.visit(min(probes, total))
}
