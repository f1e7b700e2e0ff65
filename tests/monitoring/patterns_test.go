package monitoring

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/machine"
)

func TestACureIsNarrowerThanAGuardThatCoversEveryKind(t *testing.T) {
	w, c := shop(t, false, time.Hour)
	require.NoError(t, w.machine.Apply(machine.Stamp{Micros: w.now.UnixMicro(), Rules: rules.Latest}, nil))
	w.do("GUARD.SET", "*:", "EACH", "500")
	w.every(1000, func() { w.read(fmt.Sprint(c.prefix, -1-w.rand.IntN(1e9)), row{}) })
	d := w.expect("penetration", 2*time.Second)
	require.Contains(t, text(d), "GUARD.SET product: MATCH '[0-9]{1,20}'\n")
}
