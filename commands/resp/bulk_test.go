package resp

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"
)

func TestBulkWritesEveryLengthAsRedconDoes(t *testing.T) {
	for n := range 1100 {
		var w Writer
		w.Bulk(make([]byte, n))
		require.Equal(t, redcon.AppendBulk(nil, make([]byte, n)), w.Buf)
	}
}
