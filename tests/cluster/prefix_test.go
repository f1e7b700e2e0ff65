package cluster

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const purgedKeys = 30_000 // enough for some twenty steps

// storeRows stores purgedKeys keys under "row:", and one beside them.
func storeRows(conn *harness.Conn) {
	conn.Each(purgedKeys, func(i int) []any { return []any{"SET", fmt.Sprint("row:", i), "old"} }, nil)
	conn.Expect("OK", "SET", "rows", "kept")
}

// awaitFirstStep asks without a pause, so that the purge is most likely still running after it.
func awaitFirstStep(conn *harness.Conn) {
	for size := int64(purgedKeys + 1); size > purgedKeys; {
		size = conn.Do("DBSIZE").Int()
	}
}

func TestPrefixDelThroughAFollowerOutlastsLoadsAndTheLeader(t *testing.T) {
	c := start(t)
	leader, followers := c.Leader(), c.Followers()
	purger, loader := followers[0].Dial(), followers[1].Dial()
	storeRows(purger)
	tokens := make([]string, 2000)
	loader.Each(len(tokens), func(i int) []any { return []any{"GETORLOCK", fmt.Sprint("row:load:", i), "LOCK", "10m"} },
		func(i int, reply harness.Reply) { tokens[i] = reply.Items[2].Text })
	fill := func(i int) []any { return []any{"FILL", fmt.Sprint("row:load:", i), tokens[i], "old", "1h"} }

	purger.Send("PREFIX.DEL", "row:")
	awaitFirstStep(loader)
	var loads sync.WaitGroup
	loads.Go(func() { _ = loader.Pipeline(len(tokens)/2, fill, nil) }) // the failover may cut it short
	leader.Kill()
	reply := purger.Next()
	if reply.Err() == nil {
		require.GreaterOrEqual(t, reply.Int(), int64(purgedKeys))
	} else { // the election took longer than a step is held
		require.ErrorContains(t, reply.Err(), "UNCERTAIN")
		harness.Eventually(t, "the command to be repeated", func() error {
			_, err := followers[0].Ask("PREFIX.DEL", "row:")
			return err
		})
	}
	loads.Wait()

	followers[1].Dial().Each(len(tokens), fill, func(_ int, reply harness.Reply) { require.Equal(t, "0", reply.String()) })
	leader.Start()
	c.WaitConverged()
	for _, n := range c.Nodes {
		n.Dial().Expect("[rows]", "KEYS", "*")
	}
}

func TestPrefixDelEndsWithoutItsClientAndOnANodeThatDrains(t *testing.T) {
	c := start(t)
	node, other := c.Followers()[0], c.Followers()[1].Dial()
	storeRows(other)
	purger := node.Dial()
	purger.Send("PREFIX.DEL", "row:")
	purger.Close()
	harness.Eventually(t, "the keys to go", func() error {
		if other.Do("DBSIZE").Int() > 1 {
			return errors.New("some are left")
		}
		return nil
	})

	storeRows(other)
	purger = node.Dial()
	purger.Send("PREFIX.DEL", "row:")
	awaitFirstStep(other)
	node.Terminate()
	require.Equal(t, int64(purgedKeys), purger.Next().Int())
	other.Expect("1", "DBSIZE")
}
