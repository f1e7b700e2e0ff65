package commands

import (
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
	r.Apply(stamp, writes)
	require.Equal(t, ":2\r\n", string(result.Replies[resp.MaxReply:]))
}
