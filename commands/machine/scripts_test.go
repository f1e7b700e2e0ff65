package machine

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/resp"
)

// Only the node that the client called gathers the replies of a pipeline.
func TestAScriptIsBlindToEarlierReplies(t *testing.T) {
	r := newRig(t, Options{})
	stamp, writes := r.entry(1, "eval", "redis.call('set', 'k', 'v') return redis.call('append', 'k', redis.call('get', 'k'))", "0")
	result := writes[len(writes)-1].Result
	result.Replies = make([]byte, resp.MaxReply, resp.MaxReply+64) // never touched, so it costs no memory
	r.apply(stamp, writes)
	require.Equal(t, ":2\r\n", string(result.Replies[resp.MaxReply:]))
}

// Each of these goes through a mebibyte, with short arguments and a short reply.
func TestAScriptPaysForLongValues(t *testing.T) {
	r, long := newRig(t, Options{}), strings.Repeat("a", 1<<20)
	r.do("sadd", "set", long)
	r.do("rpush", "list", "1")
	r.do("set", "w:1", long)
	// A swap of a database with itself is quick. These leave 12 million steps.
	const spendMost = "for i = 1, 11730 do call('SWAPDB', 0, 0) end "
	for _, calls := range []string{
		`call('RENAME', 'long', 'other') call('RENAME', 'other', 'long')`,
		`call('MOVE', 'long', 1) call('SELECT', 1) call('MOVE', 'long', 0) call('SELECT', 0)`,
		`call('INVALIDATE', 'long')`,
		`call('SINTERCARD', 2, 'set', 'set')`,
		`call('COPY', 'set', 'copy', 'REPLACE')`,
		`call('SSCAN', 'set', 0, 'MATCH', '*b*')`,
		`call('SORT', 'list', 'GET', 'w:*', 'STORE', 'copy')`,
	} {
		r.do("mset", "long", long, "runs", "0")
		require.Contains(t, r.do("eval", "local call = redis.call "+spendMost+"for i = 1, 500 do "+calls+" call('INCR', 'runs') end", "0"), "over the limit", calls)
		runs, err := strconv.Atoi(strings.Trim(r.do("incr", "runs"), ":\r\n"))
		require.NoError(t, err)
		require.Greater(t, runs, 5, calls)
	}
}
