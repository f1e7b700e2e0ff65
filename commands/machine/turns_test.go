package machine

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func TestALongListingLetsTheWriterIn(t *testing.T) {
	const keys = 10_000
	r := newRig(t, Options{})
	r.doEach(keys, func(i int) string { return fmt.Sprint("SET key:", i, " v") })
	for _, line := range []string{"KEYS key:*", "SCAN 0 MATCH key:* COUNT 1000000"} {
		reqs, reader := r.requests(line), r.NewSession(nil)
		_, next := reader.read(reqs, r.now, commands.View{}, false)
		require.Equal(t, commands.NeedsTurn, next)
		r.doEach(keys, func(i int) string { return fmt.Sprint("SET other:", i, " v") })
		r.doEach(keys, func(i int) string { return fmt.Sprint("DEL other:", i) })

		// The second listing must not go on from the first.
		n, _ := reader.Read(append(reqs, r.request("KEYS", "key:7")), r.now, commands.View{})
		require.Equal(t, 1, n)
		require.Equal(t, r.do(strings.Fields(line)...), string(bytes.Join(reader.Out.Pieces(), nil)))
		reader.Out.Truncate(0)
		reader.Read(r.requests("KEYS key:7"), r.now, commands.View{})
		require.Equal(t, "*1\r\n$5\r\nkey:7\r\n", string(reader.Out.Buf))
	}
}

func TestABatchThatHasSpentItsWorkPostponesTheRest(t *testing.T) {
	// Source that does not compile is charged for its length, and takes no time.
	const costly = "local junk = ')' .. (' '):rep(1e5) for i = 1, 30 do loadstring(junk) end"
	for version, want := range map[rules.Version][]bool{
		rules.V1: {false, false, false, false, false},
		rules.V2: {false, false, true, false, false},
	} {
		r := newRig(t, Options{})
		count, spend := r.request("INCR", "n"), r.request("EVAL", costly, "0")
		var writes []Write
		for _, reqs := range [][]commands.Request{{count}, {count, spend}, {count}, {count}, {count}} {
			writes = append(writes, r.NewSession(nil).PackTransaction(nil, reqs))
		}
		writes[3].OpensBatch = true
		r.apply(Stamp{Micros: r.now.UnixMicro(), Seed: 1, Rules: version}, writes)
		ran := 0
		for i, w := range writes {
			require.Equal(t, want[i], w.Result.Postponed, "write %d under rules %d", i, version)
			if !want[i] {
				ran++
			}
		}
		require.Equal(t, fmt.Sprintf(":%d\r\n", ran), r.do("INCRBY", "n", "0"))
	}
}
