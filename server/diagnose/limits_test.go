package diagnose

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheLastTenIncidentsAreRemembered(t *testing.T) {
	var s state
	for i := range int64(11) {
		s.record(finding{kind: Breakdown}, new(Tick), 2*Span*i)
		require.Len(t, s.incidents, int(min(i+1, 10)))
	}
	require.EqualValues(t, 2*Span, s.incidents[0].first)
}
