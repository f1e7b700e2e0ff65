package commands

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWatchLastsAnHour(t *testing.T) {
	for age, aborted := range map[time.Duration]bool{time.Hour - time.Millisecond: false, time.Hour: true} {
		r := newRig(t, Options{})
		watch := r.session.PackWatch([][]byte{[]byte("k")})
		r.Apply(Stamp{r.now.UnixMicro(), 1}, []Write{watch})
		exec := r.session.PackTransaction([]Watch{{0, "k", watch.Result.Token}}, nil)
		r.Apply(Stamp{r.now.Add(age).UnixMicro(), 1}, []Write{exec})
		require.Equal(t, aborted, exec.Result.Aborted, age)
	}
}

func TestARebuildMayIdleForTenMinutes(t *testing.T) {
	r := newRig(t, Options{})
	id := lastToken.FindString(r.do("BF.REBUILD", "BEGIN", "f", "0.01", "10"))
	r.now = r.now.Add(10*time.Minute - time.Millisecond)
	require.Equal(t, ":1\r\n", r.do("BF.REBUILD", "ADD", "f", id, "a"))
	r.now = r.now.Add(10 * time.Minute)
	require.Contains(t, r.do("BF.REBUILD", "ADD", "f", id, "b"), "no such build")
}

func TestTheScriptsThatAreLoadedAreBounded(t *testing.T) {
	r := newRig(t, Options{})
	load := func(i int) string { return r.do("SCRIPT", "LOAD", strings.Repeat(" ", 255<<10+i)) }
	for i := range 63 {
		require.NotContains(t, load(i), "ERR")
	}
	load(63) // whether it fits depends on the overhead
	require.Contains(t, load(64), "limit of 16 MiB")
}
