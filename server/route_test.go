package server

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/tests/harness"
)

func TestWhatSharesACommit(t *testing.T) {
	table := dataPort().table
	for pipeline, want := range map[string]int{
		"SET a 1, GET a, SET b 2, GET b":                     3,
		"SET a 1, KEYS *, SET b 2":                           1,
		"SET a 1, BLPOP list 0, SET b 2":                     2,
		"GUARD.SET a: MATCH x, GUARD.SET b: MATCH x, DEL a:": 1,
	} {
		var reqs []commands.Request
		for command := range bytes.SplitSeq([]byte(pipeline), []byte(",")) {
			reqs = table.Append(reqs, bytes.Fields(command))
		}
		assert.Equal(t, want, runLength(reqs), pipeline)
	}
}

// By this node's clock the lock has run out, and by the log's it has not.
func TestAWaitEndsOnANodeWhoseClockIsAhead(t *testing.T) {
	machine := commands.NewMachine(commands.Options{})
	driver := commands.NewDirect(machine, commands.DirectOptions{Now: time.Now})
	ahead := func(now time.Time) time.Time { return now.Add(2 * time.Hour) }
	srv := New(machine, driver, Config{MaxClients: 2, MaxWaiters: 1, Clock: ahead})
	t.Cleanup(func() {
		srv.Shutdown(t.Context())
		require.NoError(t, driver.Close())
		machine.Close()
	})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go srv.Serve(ln)

	holder, waiter := harness.Dial(t, ln.Addr().String()), harness.Dial(t, ln.Addr().String())
	require.Equal(t, "LOAD", holder.Do("GETORLOCK", "k", "LOCK", "1h").Items[0].Text)
	waiter.Expect("[RETRY nil nil]", "GETORLOCK", "k", "WAIT", "10ms")
}
