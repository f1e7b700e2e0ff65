//go:build external

package scripts

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

var update = flag.Bool("update", false, "record Redis's replies")

func TestRedisGivesTheRecordedReplies(t *testing.T) {
	playAll(t, harness.StartRedis(t, harness.Redis7), func(path, recorded, played string) {
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(played), 0o644))
		} else {
			assert.Equal(t, recorded, played, path)
		}
	})
}
