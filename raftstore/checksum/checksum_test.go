package checksum

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAMajorityOfVotersOutvotes(t *testing.T) {
	own, voters := []Point{{7, 1}, {9, 1}}, []string{"self", "a", "b"}
	for name, c := range map[string]struct {
		reports Reports
		want    *Difference
	}{
		"all agree":          {Reports{"a": own, "b": own}, nil},
		"at other entries":   {Reports{"a": {{8, 2}}, "b": {{8, 2}}}, nil},
		"both others differ": {Reports{"a": {{7, 2}, {9, 2}}, "b": {{7, 2}}}, &Difference{7, []string{"a", "b"}, true}},
		"one other differs":  {Reports{"a": own, "b": {{9, 2}}}, &Difference{9, []string{"b"}, false}},
		"one has no vote":    {Reports{"a": {{9, 2}}, "learner": {{9, 2}}}, &Difference{9, []string{"a", "learner"}, false}},
	} {
		require.Equal(t, c.want, c.reports.Compare(own, voters), name)
	}
	require.False(t, Reports{"a": {{9, 2}}, "b": {{9, 3}}}.Compare(own, voters).Outvoted, "all three differ")
	require.False(t, Reports{"a": {{9, 2}}}.Compare(own, voters[:2]).Outvoted, "one of two is no majority")
}

func TestBusyNodesShareACheckpoint(t *testing.T) {
	apply := func(from, to, sum uint64) []Point {
		var trail Trail
		for index := from; index <= to; index++ {
			trail.Add(Point{index, sum}, int64(index)*1000)
		}
		require.LessOrEqual(t, len(trail.Points()), kept+1)
		return trail.Points()
	}
	others := Reports{"a": apply(1, 5432, 2), "b": apply(4321, 5678, 2)}
	require.True(t, others.Compare(apply(1, 5555, 1), []string{"self", "a", "b"}).Outvoted)
}
