package machine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/resp"
)

// The texts share prefixes of every length, and differ on both sides of their scores' last byte.
func TestSortAlphaOrdersByBytes(t *testing.T) {
	r, random := newRig(t, Options{}), rand.New(rand.NewPCG(1, 0))
	for round := range 200 {
		texts := make([]string, 1+random.IntN(40))
		for i := range texts {
			texts[i] = "a shared prefix"[:round%16]
			for range random.IntN(10) {
				texts[i] += []string{"\x00", "\x00", "\x00", "a", "\xff"}[random.IntN(5)]
			}
		}
		r.do("del", "list")
		r.do(append([]string{"rpush", "list"}, texts...)...)
		slices.Sort(texts)
		var want resp.Writer
		want.Texts(texts...)
		require.Equal(t, string(want.Buf), r.do("sort", "list", "alpha"))
	}
}
