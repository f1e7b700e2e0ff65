package reference

import (
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server"
)

// A declaration says some things twice: in its usage line, which people read, and
// in the fields that the server acts on.
func TestDeclarationsAgreeWithThemselves(t *testing.T) {
	const routes = commands.Reads | commands.Writes | commands.MayWrite | commands.Stateless
	for _, cmd := range server.Commands().All {
		if cmd.Subs != nil {
			continue
		}
		usage := commands.ParseUsage(cmd.Args)
		assert.Equal(t, strings.ToLower(cmd.Name), cmd.Name, "a name is in lower case")
		assert.NotEmpty(t, cmd.Summary, "%s has no Summary", cmd.Name)
		if cmd.Run != nil {
			assert.Equal(t, 1, bits.OnesCount(uint(cmd.Flags&routes)), "%s needs one of Reads, Writes, MayWrite and Stateless", cmd.Name)
		}

		least, fixed := shortest(usage)
		if least += 1 + strings.Count(cmd.Name, "|"); cmd.Name == "client|kill" {
			least++ // it needs one of its options, which a usage line cannot say
		}
		assert.Equal(t, least, max(cmd.Arity, -cmd.Arity), "the Arity of %s", cmd.Usage())
		assert.True(t, fixed || cmd.Arity < 0, "the Arity of %s must be negative", cmd.Usage())

		if slices.ContainsFunc(usage, func(a commands.Argument) bool { return a.Type == "key" }) {
			assert.NotZero(t, cmd.Keys, "%s must say where its Keys are", cmd.Usage())
		}
	}
}

// shortest returns the fewest words that fit a usage, and whether no more do.
func shortest(usage []commands.Argument) (words int, fixed bool) {
	fixed = true
	for _, arg := range usage {
		n, same := 1, true
		switch arg.Type {
		case "pure-token":
			n = 0
		case "block":
			n, same = shortest(arg.Parts)
		case "oneof":
			n, same = shortest(arg.Parts[:1])
			for i := range arg.Parts {
				other, otherSame := shortest(arg.Parts[i : i+1])
				n, same = min(n, other), same && otherSame && other == n
			}
		}
		if arg.Token != "" {
			n++
		}
		if !slices.Contains(arg.Flags, "optional") {
			words += n
		}
		fixed = fixed && same && len(arg.Flags) == 0
	}
	return words, fixed
}
