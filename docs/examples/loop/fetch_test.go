package loop_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/docs/examples/loop"
	"github.com/corral-cache/corral/tests/harness"
)

func TestTheLoopActsOnEveryStatus(t *testing.T) {
	node := harness.StartNode(t, harness.Options{Memory: true})
	rdb, conn := node.Client(), node.Dial()
	fetch := func(key, row string, rowErr error) (string, error) {
		return loop.Fetch(t.Context(), rdb, key, time.Hour, func(context.Context) (string, error) { return row, rowErr })
	}
	expect := func(want, key, row string) {
		t.Helper()
		got, err := fetch(key, row, nil)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	conn.Do("GETORLOCK", "k", "LOCK", "50ms") // a holder that dies
	expect("first", "k", "first")
	expect("first", "k", "unused")
	conn.Do("INVALIDATE", "k")
	expect("first", "k", "second")
	conn.Expect("[HIT second nil]", "GETORLOCK", "k", "FRESH", "WAIT", "60s")

	for _, rowErr := range []error{sql.ErrNoRows, nil} {
		_, err := fetch("missing", "unused", rowErr)
		require.ErrorIs(t, err, sql.ErrNoRows)
	}

	failure := errors.New("disk full")
	_, err := fetch("failing", "", failure)
	require.ErrorIs(t, err, failure)
	conn.WaitInfo("loads_failed", 1)
}
