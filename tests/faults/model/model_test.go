package model

import (
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
)

// allows checks operations that follow each other a second apart, on a clock that
// is known to within half a second.
func allows(m porcupine.Model, lines []string) bool {
	var history []porcupine.Operation
	for i, line := range lines {
		command, reply, known := strings.Cut(line, " => ")
		at := time.Duration(i+1) * time.Second
		op := Op{Commands: []Command{Parse(command)}, During: Span{at, at + time.Second/2}}
		if known {
			op.Replies = []string{reply}
		}
		history = append(history, porcupine.Operation{Input: op, Call: int64(at), Return: int64(at)})
	}
	return porcupine.CheckOperations(m, history)
}

func TestOnlyTheLastReplyIsForbidden(t *testing.T) {
	const load = "GETORLOCK k LOCK 1h => [LOAD nil 5]"
	for name, c := range map[string]struct {
		model porcupine.Model
		lines []string
	}{
		"two holders":            {Entry(), []string{load, "GETORLOCK k LOCK 1h => [LOAD nil 6]"}},
		"a token that shrinks":   {Entry(), []string{load, "UNLOCK k 5 => 1", "GETORLOCK k LOCK 1h => [LOAD nil 4]"}},
		"a voided fill":          {Entry(), []string{load, "DEL k => 0", "FILL k 5 v 1h => 1"}},
		"a fresh tainted fill":   {Entry(), []string{load, "INVALIDATE k => 0", "FILL k 5 v 1h => 0", "PEEK k => [HIT v]"}},
		"a tainted fill too old": {Entry(), []string{load, "INVALIDATE k => 0", "FILL k 5 v 20ms => 0", "GET k => v"}},
		"the same in an upgrade": {UpgradedEntry(), []string{load, "INVALIDATE k => 0", "FILL k 5 v 20ms => 0", "GET k => v", "PEEK k => [HIT v]"}},
		"a forgotten marker":     {Entry(), []string{load, "FILLABSENT k 5 1h => 1", "GETORLOCK k LOCK 1h => [LOAD nil 6]"}},
		"an overtaken fill":      {Entry(), []string{"GETORLOCK k LOCK 1ms => [LOAD nil 4]", load, "FILL k 5 v 1h => 1", "FILL k 4 old 1h => 1"}},
		"a fill past its tag":    {Entry(), []string{load, "TAG.DEL a b => OK", "FILL k 5 v 1h TAG c TAG b => 1"}},
		"a fill past a flush":    {Entry(), []string{load, "TAG.FLUSH => OK", "FILLABSENT k 5 1h TAG c => 1"}},
		"a fence on other tags":  {Entry(), []string{load, "TAG.DEL a => OK", "FILL k 5 v 1h TAG b => 0"}},
		"a fence on newer loads": {Entry(), []string{"TAG.DEL a => OK", load, "FILL k 5 v 1h TAG a => 0"}},
		"a fresh outdated page":  {Entry(), []string{load, "TAG.INVALIDATE a => OK", "FILL k 5 v 1h TAG a => 0", "PEEK k => [HIT v]"}},
		"a page past its tag":    {Entry(), []string{"SETLOGICAL k v 1h TAG a => OK", "TAG.LIST k => [a]", "TAG.DEL a => OK", "GET k => v"}},
		"a marker past its tag":  {Entry(), []string{load, "FILLABSENT k 5 1h TAG a => 1", "TAG.INVALIDATE a => OK", "PEEK k => [ABSENT nil]"}},
		"a tag past its value":   {Entry(), []string{"SETLOGICAL k v 1h TAG a => OK", "SET k w => OK", "TAG.DEL a => OK", "GET k => nil"}},
		"a fill past its prefix": {Entry(), []string{load, "PREFIX.DEL k => OK", "FILL k 5 v 1h => 1"}},
		"a fresh key in prefix":  {Entry(), []string{"SET k v => OK", "PREFIX.INVALIDATE k => OK", "PEEK k => [HIT v]"}},
		"a resend that waits":    {Entry(), []string{"GETORLOCK k LOCK 1h ID a", "GETORLOCK k LOCK 1h ID a => [RETRY nil nil]"}},
		"an early expiry":        {Entry(), []string{"SET k v PX 5000 => OK", "GET k => nil"}},
		"a late expiry":          {Entry(), []string{"SET k v PX 100 => OK", "GET k => v"}},
		"a value that came back": {Entry(), []string{"SET k v PX 1500 => OK", "GET k => nil", "GET k => v"}},
		"a write applied twice":  {Counters(), []string{"INCRBY n:0 3", "GET n:0 => 6"}},
		"a change under WATCH":   {Counters(), []string{"INCRBY n:0 3 => 3", "WATCH n:0 0 => OK"}},
		"a false negative":       {Filter(), []string{"BF.REBUILD BEGIN f 0.1 9 => 7", "BF.ADD f 1 => 1", "BF.REBUILD COMMIT f 7 => OK", "BF.CHECK f 1 => 0"}},
	} {
		require.True(t, allows(c.model, c.lines[:len(c.lines)-1]), name)
		require.False(t, allows(c.model, c.lines), name)
	}
}
