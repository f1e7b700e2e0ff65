package collection

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWarmTakesAnyProbeAndChangesNothing(t *testing.T) {
	for name, s := range shapes(0) {
		for _, n := range []int{0, 5, 600} {
			v := s.build(n)
			if set, ok := v.(*Set); ok {
				set.Add(nil)
			}
			before := encode(t, v)
			probes := []Probe{{}, {In: v}}
			for i := 0; len(probes) < WarmBatch; i += 13 {
				probes = append(probes, Probe{In: v, Member: numbered(i)})
			}
			require.Zero(t, testing.AllocsPerRun(1, func() { Warm(probes) }), name)
			require.True(t, bytes.Equal(before, encode(t, v)), name)
		}
	}
}
