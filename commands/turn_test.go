package commands

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
)

// The count starts near its end, since replies of that size take seconds to copy.
func TestTheRepliesOfATransactionAreBounded(t *testing.T) {
	c, ran := &Call{replied: resp.MaxReply - 1000}, 0
	c.DB.Open(cachestore.New(), 0)
	c.DB.Store().Advance(1, 1, rules.Latest)
	cmd := &Command{Run: func(c *Call) error {
		ran++
		c.Bulk(make([]byte, 1000))
		return nil
	}}
	for range 3 {
		c.Reply(cmd, nil)
	}
	require.Equal(t, 2, ran)
	require.Equal(t, "-"+string(ErrBigReply)+"\r\n", string(c.Buf[c.Start:]))
}
