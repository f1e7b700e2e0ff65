//go:build !race

package idfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALineHasFourMebibytesWithItsEnd(t *testing.T) {
	lines := func(size int) ([]string, error) {
		return read(strings.NewReader(strings.Repeat("8", size-1)+"\n7\n"), Options{Verbatim: true})
	}
	ids, err := lines(4 << 20)
	require.NoError(t, err)
	require.Len(t, ids, 2)
	_, err = lines(4<<20 + 1)
	require.ErrorContains(t, err, "limited to 4 MiB")
}

func TestAHeaderIsInTheFirstHundredLines(t *testing.T) {
	headerAt := func(line int) ([]string, error) {
		return read(strings.NewReader(strings.Repeat("A title\n", line-1)+"id,name\n7,tea\n"), Options{Column: "id"})
	}
	ids, err := headerAt(100)
	require.NoError(t, err)
	require.Contains(t, ids, "7")
	_, err = headerAt(101)
	require.ErrorContains(t, err, "first 100 lines")
}
