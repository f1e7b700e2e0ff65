package machine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/kinds"
	"github.com/corral-cache/corral/cachestore/object"
)

// A counter is a type of value that only this test knows.
type counter struct{ n int64 }

func (*counter) Kind() object.Kind          { return object.Guard + 1 }
func (*counter) Size() int64                { return 2 << 20 }
func (c *counter) Clone() object.Value      { return &counter{c.n} }
func (c *counter) Encode(e *object.Encoder) { e.Int(c.n) }

func TestANewKindNeedsOnlyItsRow(t *testing.T) {
	value, key := &counter{7}, []byte("k")
	row := &kinds.Table[value.Kind()]
	defer func(was kinds.Type) { *row = was }(*row)
	*row = kinds.Type{Name: "counter", Class: "t", Evictable: true, Decode: func(d *object.Decoder) object.Value { return &counter{d.Int()} }}

	source := newRig(t, Options{})
	source.do("SET", "other", "v")
	source.store.RecordChanges(true)
	db := cachestore.Txn{Writable: true}
	db.Open(source.store, 0)
	db.Put(key, &cachestore.Item{Kind: value.Kind(), Object: value}, "count")
	require.Equal(t, "t", source.store.TakeChanges()[0].Class())

	r := newRig(t, Options{MaxMemory: 1 << 20, Evict: cachestore.EvictAny})
	r.restoreFrom(source)
	r.View(func(db *cachestore.Txn) {
		it, _ := db.Get(key)
		require.Equal(t, value, it.Object)
	})
	require.Equal(t, "+counter\r\n", r.do("TYPE", "k"))

	r.do("SET", "other", "w")
	r.do("SET", "other", "x")
	require.Equal(t, "+none\r\n", r.do("TYPE", "k"), "it is over the limit, and must be evicted")
}
