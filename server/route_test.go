package server

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/tests/harness"
)

func TestWhatSharesACommit(t *testing.T) {
	table := Commands()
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
	ahead := func(now time.Time) time.Time { return now.Add(2 * time.Hour) }
	addr := listen(t, newServer(t, Config{MaxClients: 2, MaxWaiters: 1, Clock: ahead}))
	holder, waiter := harness.Dial(t, addr), harness.Dial(t, addr)
	require.Equal(t, "LOAD", holder.Do("GETORLOCK", "k", "LOCK", "1h").Items[0].Text)
	waiter.Expect("[RETRY nil nil]", "GETORLOCK", "k", "WAIT", "10ms")
}

func TestANodeThatHasDroppedItsStateAnswersLoading(t *testing.T) {
	srv := newServer(t, Config{MaxClients: 1})
	conn := harness.Dial(t, listen(t, srv))
	conn.Expect("OK", "SET", "k", "v")
	var stored bytes.Buffer
	snapshot := srv.machine.Snapshot()
	_, err := snapshot.WriteTo(&stored)
	require.NoError(t, err)
	snapshot.Release()

	srv.machine.Drop()
	conn.Expect("OK", "READONLY")
	for _, command := range [][]any{{"GET", "k"}, {"DBSIZE"}, {"SET", "k", "w"}, {"PREFIX.DEL", "k"}, {"BACKUP", "BEGIN", "WITHOUTQUORUM"}, {"PING"}} {
		conn.Expect("-"+string(errLoading), command...)
	}
	conn.Expect("here", "ECHO", "here")
	require.NoError(t, srv.machine.Restore(&stored))
	conn.Expect("v", "GET", "k")
}

// The read has passed the gate already, so only the machine can refuse it.
func TestAHeldReadGetsLoadingOnceTheStateIsDropped(t *testing.T) {
	srv := newServer(t, Config{MaxClients: 2, MaxWaiters: 1})
	addr := listen(t, srv)
	loader, held := harness.Dial(t, addr), harness.Dial(t, addr)
	loader.Expect("OK", "GUARD.SET", "k:", "AUTO", "HOLD", "10s")
	loader.Expect("nil", "GET", "k:1")
	held.Send("GET", "k:1")
	loader.WaitInfo("blocked_clients", 1)
	srv.machine.Drop()
	require.Equal(t, "-"+string(errLoading), held.Next().String())
}
