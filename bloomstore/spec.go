package bloomstore

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/corral-cache/corral/cachestore/rules"
)

// The limits of a filter.
const (
	MinErrorRate = 1e-12
	MaxCapacity  = 1 << 30 // of one layer
	MaxExpansion = 1 << 15
	MaxLayers    = 256
	MaxSize      = 4 << 30 // bytes, over all layers
)

// The ways in which a Spec can be wrong.
var (
	ErrErrorRate = errors.New("error rate must be in the range (0.000000, 1.000000)")
	ErrTinyRate  = fmt.Errorf("error rate must be at least %g", MinErrorRate)
	ErrCapacity  = fmt.Errorf("capacity must be in the range [1, %d]", MaxCapacity)
	ErrExpansion = fmt.Errorf("expansion must be in the range [0, %d]", MaxExpansion)
)

// A Spec is what a user asks of a filter.
type Spec struct {
	// ErrorRate bounds the share of false positives, however far the filter grows.
	ErrorRate float64
	// Capacity is how many items the first layer holds.
	Capacity int64
	// Expansion is how many times more each layer holds than the one before.
	// With 0 the filter never grows.
	Expansion int64
}

// DefaultSpec describes the filter that an add creates.
func DefaultSpec() Spec { return Spec{ErrorRate: 0.01, Capacity: 100, Expansion: 2} }

// Validate reports whether a filter can be made from s, memory permitting.
func (s Spec) Validate() error {
	switch {
	case !(s.ErrorRate > 0 && s.ErrorRate < 1):
		return ErrErrorRate
	case s.ErrorRate < MinErrorRate:
		return ErrTinyRate
	case s.Capacity < 1 || s.Capacity > MaxCapacity:
		return ErrCapacity
	case s.Expansion < 0 || s.Expansion > MaxExpansion:
		return ErrExpansion
	case s.shape(0).size() > MaxSize:
		return ErrTooLarge
	}
	return nil
}

// Size returns the bytes of a new filter. The Spec must be valid.
func (s Spec) Size() int64 { return s.shape(0).size() }

// A shape is the dimensions of one layer.
type shape struct {
	capacity int64
	words    int // of 64 bits
	hashes   int
}

func (s shape) size() int64 { return int64(s.words)*8 + rules.FilterLayer }

// Every node sizes layers for itself while it applies the log, and floating
// point differs between processors in the last bit. So logarithms are
// fixed-point numbers, in units of 1/one.
const (
	fractionBits = 16
	one          = 1 << fractionBits
	log2E        = 94549 // log2(e), rounded up
)

// shape sizes the layer of the given index.
//
// A check passes if any layer passes, so the layers' error rates add up. The
// first, which is most filters' only one, gets 9/10 of the rate. Layer i gets
// 1/(10i(i+1)) of it, and those shares sum to the other tenth.
func (s Spec) shape(index int) shape {
	capacity := s.Capacity
	for range index {
		capacity = min(capacity*s.Expansion, MaxCapacity)
	}
	// Above this rate the best number of hashes is too far from a whole one.
	rate := min(s.ErrorRate, 0.25)
	scaledRate := uint64(math.Ldexp(rate, 63))

	entropy := 63*one - log2(scaledRate) + log2(10) // -log2 of the layer's rate
	if index == 0 {
		entropy -= log2(9)
	} else {
		entropy += log2(uint64(index * (index + 1)))
	}

	// An item that is a false positive when it is added is not counted, so
	// slightly more than the capacity passes through a layer.
	uncounted, _ := bits.Mul64(uint64(capacity), scaledRate)
	length := (uint64(capacity) + uncounted) * (entropy * log2E / one) / one
	// By chance a layer fills unevenly, which matters when it is small. The
	// spread is about the root of its length.
	length += 2 << (bits.Len64(length) / 2)

	return shape{capacity: capacity, words: int(length/64 + 1), hashes: int((entropy + one/2) / one)}
}

// log2 returns the fixed-point logarithm of n. Squaring a number doubles its
// logarithm, which shifts the next bit of the fraction into the whole part.
func log2(n uint64) uint64 {
	log := uint64(bits.Len64(n) - 1)
	mantissa := n << (63 - log)
	for range fractionBits {
		mantissa, _ = bits.Mul64(mantissa, mantissa)
		carry := mantissa >> 63
		mantissa <<= 1 - carry
		log = log<<1 | carry
	}
	return log
}
