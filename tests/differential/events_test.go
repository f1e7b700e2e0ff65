//go:build external

package differential

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const eventPrefix = "__keyevent@"

// compareEvents reads the keyspace events since it was last called.
func (p *pair) compareEvents(subscribers [2]*harness.Conn) error {
	if _, err := p.exchange(command{"PUBLISH", eventPrefix, "end"}); err != nil {
		return err
	}
	var heard [2][]string
	for i, conn := range subscribers {
		for event := ""; event != " end"; heard[i] = append(heard[i], event) {
			message := conn.Next().Items
			event = strings.TrimPrefix(message[2].Text, eventPrefix) + " " + message[3].Text
		}
	}
	for i, want := range heard[0] {
		if heard[1][i] != want {
			around := func(events []string) []string { return events[max(i-2, 0):min(i+3, len(events))] }
			return fmt.Errorf("keyspace events\n Redis: %q\nCorral: %q", around(heard[0]), around(heard[1]))
		}
	}
	return nil
}

func TestRandomCommandsCauseRedisKeyspaceEvents(t *testing.T) {
	corral := harness.StartNode(t, harness.Options{Memory: true})
	p := newPair(t, corral)
	p.skip = announcedDifferently
	subscribers := [2]*harness.Conn{p.oracle.Dial(), corral.Dial()}
	for _, conn := range subscribers {
		conn.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "EA")
		require.NoError(t, conn.Do("PSUBSCRIBE", eventPrefix+"*").Err())
	}
	p.play(*firstSeed, min(*rounds, 40), func() error { return p.compareEvents(subscribers) })
}
