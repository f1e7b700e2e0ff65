//go:build external

package reference

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server"
	"github.com/corral-cache/corral/tests/harness"
)

func TestEveryRedisCommandIsAnsweredOrExplained(t *testing.T) {
	table, omitted, inRedis := server.Commands(), map[string]bool{}, map[string]bool{}
	for _, omission := range commands.Omissions() {
		for _, name := range omission.Names {
			omitted[name] = true
		}
	}
	names := harness.StartRedis(t, harness.Redis7).Dial().Do("COMMAND", "LIST").Items
	require.Greater(t, len(names), 300)
	var missing []string
	for _, item := range names {
		name := item.Text
		parent, _, _ := strings.Cut(name, "|")
		whole := table.Find(parent)
		if inRedis[name] = true; table.Find(name) == nil && !omitted[name] && !omitted[parent] && (whole == nil || !refused(whole)) {
			missing = append(missing, name)
		}
	}
	assert.Empty(t, missing, "neither in the table nor in commands.Omissions")
	for name := range omitted {
		assert.True(t, inRedis[name], "Redis has no %s", name)
	}
	for _, cmd := range table.All {
		// BF is RedisBloom's, and Redis does not list the subcommands of DEBUG.
		if cmd.Family != "bf" && cmd.Parent != "debug" {
			assert.NotEqual(t, inRedis[cmd.Name], isOwn(cmd), "%s is either Redis's or Corral's own", cmd.Name)
		}
	}
}
