package popcount

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryLengthAndAlignment(t *testing.T) {
	data := make([]byte, 1200)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for start := range 9 {
		want := 0
		for end := start; end < len(data); end++ {
			require.Equal(t, want, Bytes(data[start:end]))
			require.Equal(t, want, inWords(data[start:end]))
			for x := data[end]; x != 0; x >>= 1 {
				want += int(x & 1)
			}
		}
	}
}
