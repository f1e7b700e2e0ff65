package users

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
)

var update = flag.Bool("update", false, "list the rights of scripts' commands again; never change the line of a released one")

// The log holds a script with its caller's rules. If a later release filed a command under other
// categories, or asked more or less for its keys, a replay would allow what had been denied.
func TestTheRightsOfScriptsCommandsStayAsTheyAre(t *testing.T) {
	const path = "testdata/rights.txt"
	var lines []string
	for _, s := range samples() {
		if !scriptable(s.cmd) {
			continue
		}
		line := s.cmd.Name + " @" + strings.Join(s.cmd.Categories.Names(), " @")
		s.cmd.FirstUnmet(s.args(), func(need commands.Need) bool {
			objects, access := []string{1: "key", "tag", "prefix", "channel"}, []string{"", "R", "W", "RW"}
			line += fmt.Sprintf(" %s(%s)", objects[need.Of], access[need.Access])
			return true
		})
		lines = append(lines, line+"\n")
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o644))
	}
	assert.ElementsMatch(t, slices.Collect(strings.Lines(read(t, path))), lines, "a new command is added with -update")
}
