//go:build external

package harness

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPeersAreTheirStatedVersions(t *testing.T) {
	require.Regexp(t, `^7\.2\.`, StartRedis(t, Redis7).Info("redis_version"))
	require.Regexp(t, `^8\.`, StartRedis(t, Redis8).Info("redis_version"))
	require.Regexp(t, `^9\.`, StartRedis(t, Valkey).Info("valkey_version"))

	memcached := StartMemcached(t).Dial()
	_, err := memcached.Write([]byte("version\r\n"))
	require.NoError(t, err)
	version, err := memcached.Line()
	require.NoError(t, err)
	require.Regexp(t, `^VERSION 1\.6\.`, version)
}

func TestAServerRestartsOnItsPort(t *testing.T) {
	server := StartRedis(t, Redis8)
	server.Dial().Expect("OK", "SET", "k", "v")
	server.Freeze()
	require.False(t, server.Up())
	server.Thaw()
	server.Dial().Expect("v", "GET", "k")
	server.Restart()
	server.Dial().Expect("nil", "GET", "k")
	server.Terminate()
}
