package mysql

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// After RESET MASTER, a new file may have the old one's name, and an event at the old position.
func TestAFileOfTheSameNameIsToldByItsTime(t *testing.T) {
	var last source.Event
	r := newReader(new(Database), source.Position{Offset: offsetAt("binlog.000001", 900), Stamp: 1000}, func(e source.Event) error {
		last = e
		return nil
	})
	open := func(file string, made uint32) error {
		rotate := &replication.RotateEvent{NextLogName: []byte(file), Position: 4}
		require.NoError(t, r.handle(&replication.BinlogEvent{Event: rotate}))
		return r.handle(&replication.BinlogEvent{Header: &replication.EventHeader{Timestamp: made, LogPos: 120}, Event: new(replication.FormatDescriptionEvent)})
	}
	require.ErrorContains(t, open("binlog.000001", 2000), "was reset")
	require.NoError(t, open("binlog.000001", 1000))
	assert.Equal(t, source.Position{Offset: 1<<32 | 900, Stamp: 1000}, last.Resume)
	require.NoError(t, open("binlog.000002", 3000))
	assert.Equal(t, source.Position{Offset: 2<<32 | 120, Stamp: 3000}, last.Resume)
}
