package raftstore

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/machine"
)

func TestTheUpgradeHealsALogWhoseTimeIsAhead(t *testing.T) {
	n, old := newNode(t), machine.New(machine.Options{})
	defer old.Close()
	stamp := machine.Stamp{Micros: time.Now().AddDate(1, 0, 0).UnixMicro(), Rules: rules.V1}
	require.NoError(t, old.Apply(stamp, []machine.Write{old.NewSession(nil).Pack(n.request("SET", "old", "v", "EX", "3600")).Encoded()}))
	s := new(storage)
	require.NoError(t, s.open(n.settings.withDefaults(), func(error) {}))
	require.NoError(t, s.seed(old))
	require.NoError(t, s.close())
	require.NoError(t, n.open())

	number := func(args ...string) int64 {
		n, err := strconv.ParseInt(strings.TrimPrefix(n.do(args...), ":"), 10, 64)
		require.NoError(t, err)
		return n
	}
	inAnHour := time.Now().Unix() + 3600
	n.do("SET", "new", "v", "EXAT", strconv.FormatInt(inAnHour, 10))
	require.Equal(t, inAnHour, number("EXPIRETIME", "new"))
	require.InDelta(t, 3600, number("TTL", "new"), 60)
	require.InDelta(t, inAnHour, number("EXPIRETIME", "old"), 60)
}
