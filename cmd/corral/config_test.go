package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func configured(t *testing.T, file, line string) *serveCmd {
	parsed, err := newParser(t.Context()).Parse(harness.Words(t, "serve --config "+harness.WriteFile(t, file)+" "+line))
	require.NoError(t, err)
	s := parsed.Selected().Target.Addr().Interface().(*serveCmd)
	require.NoError(t, s.readConfig(parsed))
	return s
}

func TestANodeIsKnownByTheFirstAddressThatOthersCanReach(t *testing.T) {
	for _, c := range []struct {
		file, line, listen string
		others             addresses
	}{
		{"bind 127.0.0.1 -::1", "--port 7", "127.0.0.1:7", addresses{"-::1"}},
		{"bind 127.0.0.1 10.0.0.1\nport 7", "", "10.0.0.1:7", addresses{"127.0.0.1"}},
		{"bind * -::*", "", "0.0.0.0:6379", nil},
		{"bind 10.0.0.1\nport 7", "--listen 127.0.0.1:8", "127.0.0.1:8", nil},
		{"", "--listen 10.0.0.1:8 --port 9", "10.0.0.1:9", nil},
		{"", "--bind '::1 localhost' --memory", "[::1]:6379", addresses{"localhost"}},
	} {
		s := configured(t, c.file, c.line)
		others, err := s.settleListen()
		require.NoError(t, err)
		require.Equal(t, c.listen, s.Listen)
		require.ElementsMatch(t, c.others, others)
	}
}

func TestProtectedModeIsOffOnlyForTheFilesOwnAddresses(t *testing.T) {
	const file = "bind 127.0.0.1\nprotected-mode no"
	require.True(t, configured(t, file, "").NoPassword)
	require.False(t, configured(t, file, "--listen 0.0.0.0:6379").NoPassword)
}
