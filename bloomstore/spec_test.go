package bloomstore

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// expectedRate is the textbook error rate of a full layer.
func expectedRate(s shape) float64 {
	k := float64(s.hashes)
	return math.Pow(1-math.Exp(-k*float64(s.capacity)/float64(s.words*64)), k)
}

func TestValidate(t *testing.T) {
	for spec, want := range map[Spec]error{
		{0.01, MaxCapacity, MaxExpansion}: nil,
		{MinErrorRate, 1, 0}:              nil,
		{0, 100, 2}:                       ErrErrorRate,
		{1, 100, 2}:                       ErrErrorRate,
		{math.NaN(), 100, 2}:              ErrErrorRate,
		{1e-300, 100, 2}:                  ErrTinyRate,
		{0.01, 0, 2}:                      ErrCapacity,
		{0.01, 1 << 62, 2}:                ErrCapacity,
		{0.01, 100, -1}:                   ErrExpansion,
		{MinErrorRate, MaxCapacity, 2}:    ErrTooLarge,
	} {
		assert.Equal(t, want, spec.Validate(), "%v", spec)
	}
}

func TestLayerRatesSumToTheErrorRate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		spec := Spec{
			ErrorRate: math.Pow(MinErrorRate, math.Pow(random.Float64(), 2)),
			Capacity:  int64(math.Pow(MaxCapacity, random.Float64())),
			Expansion: 1 + random.Int64N(4),
		}
		sum, hashes := 0.0, 1
		for i := range MaxLayers {
			s := spec.shape(i)
			require.True(t, hashes <= s.hashes && s.hashes <= maxHashes, "%v, layer %d: %v", spec, i, s)
			sum, hashes = sum+expectedRate(s), s.hashes
		}
		require.LessOrEqual(t, sum, spec.ErrorRate*1.003, "%v", spec)
	}
}

// Logs and snapshots are only readable while these values stay as they are.
func TestDimensionsAndLocationsArePinned(t *testing.T) {
	spec := Spec{0.01, 1_000_000, 2}
	assert.Equal(t, shape{1_000_000, 154_088, 7}, spec.shape(0))
	assert.Equal(t, shape{8_000_000, 2_456_441, 14}, spec.shape(3))

	locations := make([]uint64, 2)
	locate([]byte("42"), locations)
	assert.Equal(t, []uint64{0xaa1a1fcf125aff23, 0xfc9880e1eb7cb486}, locations)
}
