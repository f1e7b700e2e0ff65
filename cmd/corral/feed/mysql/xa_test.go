package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

func TestAPreparedTransactionThatIsTooLargeClearsItsTable(t *testing.T) {
	var x xaTransactions
	table, start, now := new(mapping.Table), source.Position{Offset: 4}, source.Position{Offset: 9}
	x.begin(start)
	for range maxHeld + 10 {
		x.hold(source.Event{Table: table})
	}
	x.name("a")
	require.Empty(t, x.prepare(false))
	assert.Equal(t, start, x.oldest(now))

	events := x.take("a")
	require.Len(t, events, maxHeld+1)
	assert.Equal(t, source.Event{Kind: source.Replaced, Table: table}, events[maxHeld])
	assert.Equal(t, now, x.oldest(now))
	assert.Zero(t, x.held)
}
