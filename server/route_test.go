package server

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/commands"
)

func TestWhatSharesACommit(t *testing.T) {
	table := dataPort().table
	for pipeline, want := range map[string]int{
		"SET a 1, GET a, SET b 2, GET b":                     3,
		"SET a 1, KEYS *, SET b 2":                           1,
		"SET a 1, BLPOP list 0, SET b 2":                     2,
		"GUARD.SET a: MATCH x, GUARD.SET b: MATCH x, DEL a:": 1,
	} {
		var reqs []commands.Request
		for command := range bytes.SplitSeq([]byte(pipeline), []byte(",")) {
			reqs = table.Append(reqs, bytes.Fields(command))
		}
		assert.Equal(t, want, runLength(reqs), pipeline)
	}
}
