package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMemoryIsGivenBackOnceAfterEachBurst(t *testing.T) {
	var (
		l   lulls
		use memoryUse
		now time.Time
	)
	collections := func(length time.Duration, bytesPerTick int64) (n int) {
		for range length / paceEvery {
			now = now.Add(paceEvery)
			use.allocated += bytesPerTick
			if l.endsBurst(use, now) {
				n++
			}
		}
		return n
	}
	require.Zero(t, collections(time.Minute, 100), "an idle node")
	for range 2 {
		require.Zero(t, collections(time.Minute, 200<<10), "during a burst")
		require.Equal(t, 1, collections(time.Second, 100), "just after it")
		require.Zero(t, collections(time.Minute, 100), "later")
	}
	use.pointerHeap = 1 << 30
	collections(time.Second, 1<<20)
	require.Zero(t, collections(time.Minute, 100), "the collection would cost more than it gains")
}
