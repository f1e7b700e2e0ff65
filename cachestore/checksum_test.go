package cachestore

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/table"
)

// A value that gains a timing moves within its record. The sum must be of the value and its label, and not of
// what has taken their place, which depends on this build's layout.
func TestTheChecksumDoesNotDependOnWhereAValueLay(t *testing.T) {
	sumAfterRewrite := func(take func([]byte) []byte) uint64 {
		c := newFullCache(1000)
		c.item.Value = bytes.Repeat([]byte("abc"), 350)
		c.read(1)
		it, _ := c.txn.Get(c.name(1))
		c.txn.PutAsIs(c.name(1), &it, [][]byte{[]byte("tag")}, SetEvent)
		it, _ = c.txn.Get(c.name(1))
		it.Flags, it.FreshUntil, it.Value, it.Label = table.Timed, 5, take(it.Value), take(it.Label)
		c.txn.put(c.name(1), &it, SetEvent)
		return c.txn.Store().Checksum.Sum()
	}
	require.Equal(t, sumAfterRewrite(bytes.Clone), sumAfterRewrite(func(own []byte) []byte { return own }))
}
