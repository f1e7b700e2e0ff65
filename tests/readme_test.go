//go:build external

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/frame"
	"github.com/corral-cache/corral/tests/harness"
)

func TestTheReadmesSessionIsWhatRedisCLIPrints(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(harness.Root(t), "README.md"))
	require.NoError(t, err)
	session := regexp.MustCompile("(?s)```console\n> (.*?)\n```").FindSubmatch(readme)
	require.NotNil(t, session)

	node := harness.StartNode(t, harness.Options{})
	tokens, token := regexp.MustCompile(`\d{16}`), ""
	for exchange := range strings.SplitSeq(string(session[1]), "\n> ") {
		command, want, _ := strings.Cut(exchange, "\n")
		words, err := frame.Split([]byte(tokens.ReplaceAllString(command, token)), nil)
		require.NoError(t, err)
		args := []string{"--no-raw"}
		for _, word := range words {
			args = append(args, string(word))
		}
		got := runTool(t, node, "redis-cli", args...)
		if token == "" {
			token = tokens.FindString(got)
		}
		require.Equal(t, tokens.ReplaceAllString(want, token)+"\n", got)
	}
}
