package table

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/object"
)

func TestEverySizeFitsTheSmallestClassThatHoldsIt(t *testing.T) {
	for size := headerSize; size <= recordSize(MaxKey, maxInline, Timed); size++ {
		c := classOf(size)
		if c >= classCount || classSize(c) < size || classSize(c-1) >= size || classSize(c)%8 != 0 {
			t.Fatalf("size %d got class %d, of %d bytes", size, c, classSize(c))
		}
	}
}

func copyOf(it Item) Item {
	it.Value = append([]byte{}, it.Value...)
	return it
}

func contents(table *Table) map[string]Item {
	all := map[string]Item{}
	for _, e := range table.From(0) {
		all[string(e.Key())] = copyOf(e.Item())
	}
	return all
}

func randomItem(r *rand.Rand) Item {
	size := []int{8, 8, 100, 100, 100, 900, 2 * maxInline}[r.IntN(7)]
	it := Item{Kind: object.String, Value: bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(size)), Deadline: r.Int64N(100)}
	if r.IntN(3) == 0 {
		it.Flags, it.FreshUntil, it.Window, it.Lead = Timed, r.Int64(), r.Int64N(Forever), r.Int64N(maxLead)
	}
	return copyOf(it)
}

func change(r *rand.Rand, table *Table, model map[string]Item, deletes int) {
	key := fmt.Appendf(nil, "key:%d", r.IntN(6000))
	var hints [WarmBatch]Hint // the key's own, and another's
	table.Warm([][]byte{key, fmt.Appendf(nil, "key:%d", r.IntN(6000))}, &hints)
	it, held := model[string(key)]
	switch n := r.IntN(10); {
	case n < deletes:
		table.Delete(key)
		delete(model, string(key))
		if table.GetNear(hints[0], key, new(Item), false) {
			panic("a hint found a deleted key")
		}
		return
	case n == 9 && held:
		size := len(it.Value) + r.IntN(50) + 1
		table.Extend(key, size)[0]++
		it.Value = padded(slices.Clone(it.Value), size)
		it.Value[0]++
	case n == 8 && held:
		it.Deadline = r.Int64N(100)
		table.Amend(key, it.Deadline, it.Flags)
	default:
		it = randomItem(r)
		table.PutNear(hints[r.IntN(2)], key, &it)
	}
	model[string(key)] = it
}

func TestTableFollowsAMapAndAWalkSeesItsStart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var group Group
	table, model := New(7, &group), map[string]Item{}
	defer table.Release()
	for _, deletes := range []int{1, 1, 4, 8, 10, 2, 10, 10} {
		before, seen := maps.Clone(model), map[string]Item{}
		var batch Batch
		relocation := group.Relocate()
		for walk, more := table.Walk(), true; more; {
			for range 4 {
				change(r, table, model, deletes)
			}
			table.group.Compact()
			relocation.Step()
			more = walk.Next(&batch)
			for key, it := range batch.All() {
				_, twice := seen[string(key)]
				require.False(t, twice)
				seen[string(key)] = copyOf(*it)
			}
		}
		require.Equal(t, before, seen)
		require.Equal(t, model, contents(table))
		require.Equal(t, len(model), table.Len())

		expired := 0
		for key := range table.Expired(10) {
			require.LessOrEqual(t, model[string(key)].Deadline, int64(10))
			expired++
		}
		var rebuiltGroup Group
		rebuilt := New(7, &rebuiltGroup)
		for key, it := range model {
			rebuilt.Put([]byte(key), &it)
			if it.Deadline != 0 && it.Deadline <= 10 {
				expired--
			}
		}
		require.Zero(t, expired)
		require.Equal(t, rebuiltGroup.Usage, group.Usage, "usage must not depend on history")
		rebuilt.Release()
	}
}

func TestDeletingGivesPagesBack(t *testing.T) {
	table := New(1, new(Group))
	defer table.Release()
	it := Item{Kind: object.String, Value: make([]byte, 100)}
	for i := range 100_000 {
		table.Put(fmt.Appendf(nil, "key:%016d", i), &it)
	}
	require.EqualValues(t, 100_000*148, table.Usage().Total())
	for i := range 100_000 {
		if i%100 != 0 {
			table.Delete(fmt.Appendf(nil, "key:%016d", i))
		}
	}
	table.group.Compact()
	require.Len(t, slices.DeleteFunc(slices.Clone(table.arena.pages), func(p *page) bool { return p == nil }), 1)
	require.Len(t, contents(table), 1000)
}

func TestManyClassesKeepLittleIdleMemory(t *testing.T) {
	var group Group
	value := make([]byte, maxInline)
	for range 4 {
		table := New(1, &group)
		defer table.Release()
		for size := 1 << 10; size < maxInline; size += size / 8 {
			keys := maxClassIdle / 2 / size
			for i := range keys {
				table.Put(fmt.Append(nil, i), &Item{Kind: object.String, Value: value[:size]})
			}
			for i := range keys {
				table.Delete(fmt.Append(nil, i))
			}
			group.Compact()
			require.LessOrEqual(t, group.idle(), int64(groupIdle+idleCheckEvery))
		}
	}
}

func TestTheIndexShrinksWithItsKeys(t *testing.T) {
	const keys = 80_000
	table := New(1, new(Group))
	defer table.Release()
	for i := range keys {
		table.Put(fmt.Append(nil, i), &Item{Kind: object.String})
	}
	for i := range keys * 3 / 4 {
		table.Delete(fmt.Append(nil, i))
	}
	homes := 0
	for i := range table.index {
		homes += int(table.index[i].homes)
	}
	require.LessOrEqual(t, homes, 3*table.Len())
}

func TestAWalkOutlivesItsTablesRelease(t *testing.T) {
	table := New(1, new(Group))
	table.Put([]byte("k"), &Item{Kind: object.String, Value: []byte("v")})
	walk := table.Walk()
	table.Release()
	var batch Batch
	walk.Next(&batch)
	require.Equal(t, "v", string(maps.Collect(func(yield func(string, []byte) bool) {
		for key, it := range batch.All() {
			yield(string(key), it.Value)
		}
	})["k"]))
}
