// Package popcount counts set bits, with the processor's vectors where it can.
package popcount

import (
	"encoding/binary"
	"math/bits"
)

// Bytes returns how many bits of b are set.
func Bytes(b []byte) int {
	n, rest := inVectors(b)
	return n + inWords(rest)
}

func inWords(b []byte) (n int) {
	for ; len(b) >= 32; b = b[32:] {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(b)) + bits.OnesCount64(binary.LittleEndian.Uint64(b[8:]))
		n += bits.OnesCount64(binary.LittleEndian.Uint64(b[16:])) + bits.OnesCount64(binary.LittleEndian.Uint64(b[24:]))
	}
	for _, x := range b {
		n += bits.OnesCount8(x)
	}
	return n
}
