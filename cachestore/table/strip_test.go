package table

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/object"
)

func TestNearMissesNoEntryOfItsTiers(t *testing.T) {
	r, group := rand.New(rand.NewPCG(1, 2)), new(Group)
	table := New(7, group)
	defer table.Release()
	value := make([]byte, 150)
	for range 60 {
		for range 500 {
			key := fmt.Appendf(nil, "key:%d", r.IntN(2000))
			it := Item{Kind: object.String, Value: value[:[]int{1, 150}[r.IntN(2)]]}
			if r.IntN(6) == 0 {
				it.Deadline, it.Flags = 1, []Flags{0, Plain, Brief}[r.IntN(3)]
			}
			table.Put(key, &it)
			table.Delete(fmt.Appendf(nil, "key:%d", r.IntN(8000)))
		}
		group.Compact()
		one, other := r.IntN(int(tiers)), r.IntN(int(tiers))
		set, want, got := Tiers(1<<one|1<<other), map[string]int{}, map[string]int{}
		count := func(in map[string]int, e Entry) {
			if set.Has(e.Tier()) {
				in[string(e.Key())]++
			}
		}
		for _, e := range table.From(0) {
			count(want, e)
		}
		// The hand stops now and then, and goes on from its place.
		for at := (Place{}); at.page < len(table.arena.pages); {
			for e := range table.Near(set, &at) {
				count(got, e)
				if r.IntN(5) == 0 {
					break
				}
			}
		}
		require.Equal(t, want, got)
	}
}
