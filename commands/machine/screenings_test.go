package machine

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALoadIsHeldAgainstTheCompleteFilterThatLetItThrough(t *testing.T) {
	const filters = "bf.add guarded 1\nbf.add own 1\nguard.set k: filter guarded\nguard.set late: filter late\nbf.add late 1\n"
	for ask, want := range map[string]string{
		"k:1":                  "guarded",
		"k:1 filter own 1":     "own",
		"k:1 filter missing 1": "",
		"k:2":                  "",
		"late:1":               "",
		"x filter late 1":      "",
		"x":                    "",
	} {
		r := newRig(t, Options{})
		r.play(filters + "getorlock " + ask)
		require.Equal(t, want, string(bytes.Join(slices.Collect(maps.Values(r.Screenings)), nil)), ask)
	}
}
