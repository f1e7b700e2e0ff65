//go:build external

package tests

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestTheReadmesSessionIsWhatRedisCLIPrints(t *testing.T) {
	t.Parallel()
	session := regexp.MustCompile("(?s)```console\n> (.*?)\n```").FindStringSubmatch(harness.Manual(t)["README.md"])
	require.NotNil(t, session)

	node := harness.StartNode(t, harness.Options{})
	tokens, token := regexp.MustCompile(`\d{16}`), ""
	for exchange := range strings.SplitSeq(session[1], "\n> ") {
		command, want, _ := strings.Cut(exchange, "\n")
		args := harness.Words(t, "--no-raw "+tokens.ReplaceAllString(command, token))
		got := runTool(t, node, "redis-cli", args...)
		if token == "" {
			token = tokens.FindString(got)
		}
		require.Equal(t, tokens.ReplaceAllString(want, token)+"\n", got)
	}
}
