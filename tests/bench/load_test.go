package main

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestOnlyRightRepliesCount(t *testing.T) {
	long := strings.Repeat("v", 2000)
	wants := []string{ok, bulk(long), ":", "*2"}
	check := func(replies string) error {
		conn := struct {
			io.Reader
			io.Writer
		}{iotest.OneByteReader(strings.NewReader(replies)), io.Discard}
		return (&checker{conn: conn}).exchange(nil, wants)
	}
	require.NoError(t, check(ok+bulk(long)+":12\r\n*2\r\n$1\r\na\r\n$-1\r\n"))

	for name, replies := range map[string]string{
		"an error":      "-OOM\r\n",
		"a miss":        ok + "$-1\r\n",
		"another value": ok + bulk(long[1:]+"w"),
		"another type":  ok + bulk(long) + ok,
	} {
		require.ErrorContains(t, check(replies), "the reply is", name)
	}
	require.Error(t, check(ok+bulk(long)+":12\r\n*2\r\n$1\r\na\r\n"), "cut short")
}
