package loads

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const start = 1_000_000

func at(now int64) func(int64) bool { return func(deadline int64) bool { return deadline <= now } }

// granted returns a load with the tokens 1 to n, whose locks run out 100 ms after the start.
func granted(n uint64) *Load {
	l := new(Load)
	for token := range n {
		l.Lock(Grant{Token: token + 1, Granted: start, Until: start + 100})
	}
	return l
}

func TestAWriteRefusesTheFillsBeforeIt(t *testing.T) {
	l := granted(2)
	l.Fence()
	l.Lock(Grant{Token: 3, Until: start + 100})
	require.False(t, l.CanFill(1, start))
	require.False(t, l.CanFill(2, start))
	require.True(t, l.CanFill(3, start))
}

func TestATokenOutlivesItsLock(t *testing.T) {
	l := granted(1)
	require.NotNil(t, l.Holder(false, at(start+99)))
	require.Nil(t, l.Holder(false, at(start+100)))
	require.True(t, l.CanFill(1, start+100+tokenGrace-1))
	require.False(t, l.CanFill(1, start+100+tokenGrace))
	require.Zero(t, l.Prune(start+100+tokenGrace))
}

func TestAFillOvertakesOnlyOlderTokens(t *testing.T) {
	l := granted(3)
	require.EqualValues(t, 2, l.Spend(2, true).Token)
	require.False(t, l.CanFill(1, start))
	require.False(t, l.CanFill(2, start))
	require.EqualValues(t, 3, l.Holder(true, at(start)).Token)
}

func TestAnOlderTokenNeverGetsTheLockBack(t *testing.T) {
	l := granted(2)
	l.Release(2, start, false, nil)
	require.Nil(t, l.Holder(false, at(start)))
	require.True(t, l.CanFill(1, start))
}

func TestAnEarlyRefreshLocksOnlyWhileItsValueLasts(t *testing.T) {
	l := granted(1)
	l.Lock(Grant{Token: 2, Until: start + 100, Early: true})
	require.NotNil(t, l.Holder(true, at(start)))
	require.Nil(t, l.Holder(false, at(start)))
	l.Spend(1, false)
	require.Nil(t, l.Holder(true, at(start)))
}

func TestAnInvalidationMarksOnlyEarlierTokens(t *testing.T) {
	l := granted(1)
	l.Invalidate()
	l.Lock(Grant{Token: 2, Until: start + 100})
	require.True(t, l.Spend(1, true).Invalidated)
	require.False(t, l.Spend(2, true).Invalidated)
}

func TestTheBoundKeepsTheOldestAndNewestTokens(t *testing.T) {
	l := granted(3 * maxGrants)
	require.Len(t, l.Grants, maxGrants)
	require.True(t, l.CanFill(1, start))
	require.True(t, l.CanFill(3*maxGrants, start))
}

func TestBackoffDoublesUntilAFill(t *testing.T) {
	l := granted(9)
	for i, want := range []int64{100, 200, 400, 800, 1600, 3200, 5000, 5000} {
		l.Release(uint64(i+1), start, true, []byte("down"))
		require.Equal(t, start+want, l.Ends())
	}
	require.True(t, l.HasFailed())
	l.Spend(9, true)
	require.False(t, l.HasFailed())
}
