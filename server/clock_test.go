package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/tests/harness"
)

func TestDeadlinesPassAfterALeaderWhoseClockWasAYearAhead(t *testing.T) {
	srv := newServer(t, Config{MaxClients: 2, MaxWaiters: 1})
	require.NoError(t, srv.machine.Apply(machine.Stamp{Micros: time.Now().AddDate(1, 0, 0).UnixMicro()}, nil))
	conn, waiter := harness.Dial(t, listen(t, srv)), harness.Dial(t, listen(t, srv))
	began := time.Now()
	conn.Expect("OK", "SET", "lasting", "v", "EX", 3600)
	conn.Expect("OK", "SET", "short", "v", "PX", 50)
	conn.Expect("OK", "SETLOGICAL", "aging", "v", "50ms")
	conn.Do("GETORLOCK", "locked", "LOCK", "100ms")

	waiter.Do("GETORLOCK", "locked", "WAIT", 60)
	require.WithinRange(t, time.Now(), began.Add(99*time.Millisecond), began.Add(harness.Patience))
	conn.Expect("nil", "GET", "short")
	require.Equal(t, "STALE", conn.Do("PEEK", "aging").Items[0].Text)
	conn.Expect("v", "GET", "lasting")
}
