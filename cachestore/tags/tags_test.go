package tags

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/table"
)

func newTable(t *testing.T) *table.Table {
	tab := table.New(1, new(table.Group))
	t.Cleanup(tab.Release)
	return tab
}

func someNames(random *rand.Rand, most int) (names [][]byte) {
	for range random.IntN(most + 1) {
		names = append(names, fmt.Append(nil, "tag", random.IntN(8)))
	}
	return names
}

// A value has a label, and beside it what a naive model knows.
type value struct {
	label   Label
	names   []string
	deleted bool
	staleAt int64
	// settledAt is the time of an invalidation that has been reclaimed.
	settledAt int64
}

// The model visits every value at every command. The Index must come to the same, however
// far its reclaiming has got. Pairs of keys share a hash.
func TestAnIndexAgreesWithANaiveModel(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		x := NewIndex(newTable(t), newTable(t))
		var (
			values [60]value
			token  uint64
			now    = int64(1)
		)
		hashOf := func(key int) uint64 { return uint64(key/2) * 0x7fff_1235 }
		store := func(key int, v value) {
			x.Retag(hashOf(key), values[key].label, v.label)
			values[key] = v
		}
		settle := func(hash uint64) bool {
			for key, v := range &values {
				if hashOf(key) != hash || v.label == nil {
					continue
				}
				if effect, since := x.Judge(v.label); effect == Delete {
					store(key, value{})
				} else if effect == Invalidate {
					v.label, v.settledAt = v.label.Renewed(token), v.staleAt
					require.LessOrEqual(t, v.staleAt, since)
					store(key, v)
				}
			}
			return random.IntN(3) > 0
		}
		for range 1000 {
			now += random.Int64N(2)
			switch n := random.IntN(10); {
			case n < 6:
				names := someNames(random, 4)
				v := value{label: x.Label(names, token)}
				for _, name := range names {
					v.names = append(v.names, string(name))
				}
				slices.Sort(v.names)
				v.names = slices.Compact(v.names)
				store(random.IntN(len(values)), v)
			case n < 8:
				name, effect := fmt.Sprint("tag", random.IntN(8)), Effect(1+random.IntN(3)/2)
				ref, carried := x.Find([]byte(name))
				if random.IntN(30) == 0 {
					ref, carried, effect = All, true, Delete
				}
				for key := range values {
					if v := &values[key]; slices.Contains(v.names, name) || ref == All && v.label != nil {
						require.True(t, carried)
						v.deleted = v.deleted || effect == Delete
						if v.staleAt == 0 {
							v.staleAt = now
						}
					}
				}
				if carried {
					token++
					x.Mark(ref, effect, token, now)
				}
			default:
				if ref, found := x.AnyMarked(random.Uint64()); found {
					x.Reclaim(ref, settle)
				}
			}
			for key, v := range &values {
				if v.label != nil && !v.agrees(x) {
					require.Failf(t, "the index is wrong", "seed %d, key %d: %+v", seed, key, v)
				}
			}
			require.True(t, x.Valid())
		}
		for x.Pending() {
			ref, _ := x.AnyMarked(random.Uint64())
			x.Reclaim(ref, settle)
		}
		for key, v := range &values {
			require.False(t, v.deleted)
			require.Equal(t, v.staleAt, v.settledAt)
			store(key, value{})
		}
		require.Zero(t, x.names.Len())
		require.False(t, x.members.has(All))
	}
}

func (v value) agrees(x *Index) bool {
	effect, since := x.Judge(v.label)
	if v.settledAt != 0 {
		since = v.settledAt
	}
	sameName := func(a []byte, b string) bool { return string(a) == b }
	return v.deleted == (effect == Delete) && (v.deleted || since == v.staleAt) && slices.EqualFunc(x.Names(v.label), v.names, sameName)
}

func TestMembersSurviveSplitsAndMerges(t *testing.T) {
	random, ms := rand.New(rand.NewPCG(1, 0)), newMembers()
	type pair struct {
		ref  Ref
		hash uint64
	}
	var held []pair
	carriers := map[Ref]int{}
	for _, size := range []int{5000, 100, 3000, 0} {
		for len(held) < size {
			p := pair{Ref(random.IntN(1 + random.IntN(300))), random.Uint64N(1 << table.HashBits)}
			held = append(held, p)
			carriers[p.ref]++
			ms.add(p.ref, p.hash)
		}
		random.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
		for _, p := range held[size:] {
			carriers[p.ref]--
			require.Equal(t, carriers[p.ref] > 0, ms.remove(p.ref, p.hash))
		}
		held = held[:size]
		listed := []pair{}
		for m := range ms.from(All, firstOf(All)) {
			listed = append(listed, pair{m.ref(), m.hash()})
		}
		slices.SortFunc(held, func(a, b pair) int {
			return cmp.Or(cmp.Compare(a.ref, b.ref), cmp.Compare(reverse(a.hash), reverse(b.hash)))
		})
		require.Equal(t, held, listed)
		require.LessOrEqual(t, ms.blocks.Len(), 1+size/minBlock)
	}
}

func TestNamesWithOneHashStayApart(t *testing.T) {
	x := NewIndex(newTable(t), newTable(t))
	seen := map[uint64]int{}
	for i := 0; ; i++ {
		name := fmt.Append(nil, i)
		other, collides := seen[x.names.Hash(name)]
		seen[x.names.Hash(name)] = i
		if !collides {
			continue
		}
		first, second := x.Label([][]byte{fmt.Append(nil, other)}, 0), x.Label([][]byte{name}, 0)
		x.Retag(1, nil, first)
		x.Retag(2, nil, second)
		require.NotEqual(t, first, second)
		x.Retag(1, first, nil)
		require.Equal(t, [][]byte{name}, x.Names(second))
		return
	}
}

func TestAMarkIsBounded(t *testing.T) {
	x := NewIndex(newTable(t), newTable(t))
	label := x.Label([][]byte{[]byte("a")}, 0)
	x.Retag(1, nil, label)
	for token := range uint64(2 * maxPairs) {
		x.Mark(label.ref(0), Invalidate, token+1, int64(token+1))
	}
	require.Len(t, x.mark(label.ref(0)), pairsAt+maxPairs*pairSize)
	effect, _ := x.Judge(label.Renewed(2*maxPairs - 1))
	require.Equal(t, Invalidate, effect)
}

// With room, Fences are exact. Without, they may refuse more, and never less.
func TestFencesAgreeWithANaiveModel(t *testing.T) {
	type event struct {
		db     int
		name   string
		effect Effect
		token  uint64
	}
	for _, limit := range []int64{1 << 20, 500} {
		random := rand.New(rand.NewPCG(1, 0))
		records := newTable(t)
		fences, refusedMore := NewFences(records), false
		var events []event
		oldest, last := uint64(1), uint64(1)
		for range 2000 {
			last += random.Uint64N(2)
			e := event{random.IntN(2), fmt.Sprint("tag", random.IntN(8)), Effect(1 + random.IntN(2)), last}
			if random.IntN(50) == 0 {
				e.name = ""
			}
			events = append(events, e)
			fences.Add(e.db, []byte(e.name), e.effect, e.token, limit)
			require.LessOrEqual(t, fences.Size(), limit)
			if random.IntN(20) == 0 {
				oldest += random.Uint64N(last - oldest + 1)
				fences = NewFences(records)
				fences.Prune(oldest, 100)
				require.False(t, fences.Obsolete(oldest))
			}
			token, db, names := oldest+random.Uint64N(last-oldest+2), random.IntN(2), someNames(random, 2)
			want := None
			for _, e := range events[max(len(events)-500, 0):] {
				named := slices.ContainsFunc(names, func(name []byte) bool { return e.name == "" || e.name == string(name) })
				if named && e.db == db && e.token >= token {
					want = max(want, e.effect)
				}
			}
			got := fences.Since(token, db, names)
			require.GreaterOrEqual(t, got, want)
			refusedMore = refusedMore || got > want
		}
		require.Equal(t, limit == 500, refusedMore)
		fences.Prune(last+1, 100)
		require.Zero(t, fences.Size())
	}
}
