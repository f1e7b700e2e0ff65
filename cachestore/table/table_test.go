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
	for size := headerSize; size <= headerSize+MaxKey+timingSize+maxInline; size++ {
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
	if it.Flags == Timed && r.IntN(3) > 0 { // it folds, or only just fails to
		it.Deadline = []int64{it.Deadline, it.Deadline, maxFoldedDeadline, maxFoldedDeadline + 1}[r.IntN(4)]
		it.FreshUntil, it.Window = it.Deadline, r.Int64N(5)/4
		it.Lead = []int64{0, 100, maxFoldedLead, maxFoldedLead + 1}[r.IntN(4)]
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

func TestAValueWithNoStaleWindowTakesNoRoomForItsTiming(t *testing.T) {
	table := New(1, new(Group))
	defer table.Release()
	table.OnRetag(func(uint64, []byte, []byte) {})
	const deadline = 1_800_000_000_000
	key := []byte("product:000000000001")
	it := Item{Kind: object.String, Flags: Timed, Value: make([]byte, 92), Label: []byte("a tag."), Deadline: deadline, FreshUntil: deadline, Lead: 100}
	table.Put(key, &it)
	table.Prefer(func([]byte) (Preference, bool) { return EvictNever, true })
	require.EqualValues(t, 136, table.OffHeap())
	require.Equal(t, it, contents(table)[string(key)])
	counted := *table.Usage()

	entry, _ := table.Entry(key)
	entry.AddReads(3)
	it.Deadline = 0
	table.Amend(key, it.Deadline, it.Flags)
	table.group.Compact()
	require.EqualValues(t, 136+timingSize, table.OffHeap())
	require.Equal(t, it, contents(table)[string(key)])
	require.Equal(t, counted, *table.Usage(), "it counts for the same, in the same tier")
	entry, _ = table.Entry(key)
	require.Equal(t, 3, entry.Reads())
}

func TestALongStringIsOverwrittenInPlaceUnlessItIsHeld(t *testing.T) {
	table, key := New(1, new(Group)), []byte("k")
	defer table.Release()
	long := func(letter byte) []byte { return bytes.Repeat([]byte{letter}, 100_000) }
	put := func(letter byte) { table.Put(key, &Item{Kind: object.String, Value: long(letter)}) }
	held := func() []byte {
		entry, _ := table.Entry(key)
		return entry.Item().Value
	}
	put('a')
	first := held()
	put('b')
	require.Same(t, &first[0], &held()[0])

	for _, overwrite := range []func(){func() { put('z') }, func() { table.Extend(key, 1)[0] = 'z' }} {
		put('c')
		require.True(t, table.Lasts(key))
		lent := held()
		overwrite()
		require.Equal(t, long('c'), lent)

		put('d')
		walk, batch := table.Walk(), new(Batch)
		overwrite()
		more := walk.Next(batch)
		for _, saved := range batch.All() {
			require.Equal(t, long('d'), saved.Value)
		}
		require.Len(t, batch.boxes, 1)
		for more {
			more = walk.Next(batch)
		}
	}

	edited := table.Extend(key, 1)
	put('f')
	require.NotSame(t, &edited[0], &held()[0], "a Walk may have frozen it")

	table.Put(key, &Item{Kind: object.String, Value: long('e')[:maxInline+1]})
	require.Less(t, cap(held()), 2*maxInline, "a shorter string gives the memory up")
}

func TestAWalkHoldsFewLongStringsAtOnce(t *testing.T) {
	const keys, size = 100, 100_000
	table := New(1, new(Group))
	defer table.Release()
	for i := range keys {
		table.Put(fmt.Append(nil, i), &Item{Kind: object.String, Value: make([]byte, size)})
	}
	var batch Batch
	seen := 0
	for walk, more := table.Walk(), true; more; seen += len(batch.boxes) {
		more = walk.Next(&batch)
		require.Less(t, len(batch.boxes)*size, maxHeld+size)
	}
	require.Equal(t, keys, seen)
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
