package machine

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
)

// A change outside the log would reach one node only, and race its other readers.
func TestNothingChangesOutsideTheLog(t *testing.T) {
	in := &inventor{Rand: rand.New(rand.NewPCG(1, 0))}
	for _, program := range everyKind() {
		r := newRig(t, Options{})
		r.play(program)
		digest := r.Digest()
		for _, cmd := range r.Table.All {
			if !cmd.Is(commands.Reads | commands.MayWrite | commands.Stateless) {
				continue
			}
			for range 300 {
				req := r.request(in.arguments(strings.Split(cmd.Name, "|"), commands.ParseUsage(cmd.Args))...)
				r.session.Out.Truncate(0)
				r.session.DB = 0
				_, _ = r.session.Read([]commands.Request{req}, r.now, commands.View{})
			}
			require.Equal(t, digest, r.Digest(), "%s changes the state as a read: declare it Writes, or MayWrite and call needLog", cmd.Name)
		}
	}
}
