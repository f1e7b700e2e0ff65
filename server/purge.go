package server

import (
	"fmt"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

const (
	// A purge rests after each purgeTurn. Where it has a processor to itself that is not needed,
	// but on a single one Go would not look at the other clients' sockets for 10 ms.
	purgeTurn = 2 * time.Millisecond
	purgeRest = 50 * time.Microsecond
)

// errPurgeCut is ErrUncertain for a purge of which some steps have been applied.
type errPurgeCut struct{ count int }

func (e errPurgeCut) Error() string {
	return fmt.Sprintf("UNCERTAIN the leader was lost after %d keys, and more may be left under the prefix; send the command again", e.count)
}

func (errPurgeCut) Unwrap() error { return commands.ErrUncertain }

// answerPurge takes the steps of PREFIX.DEL or PREFIX.INVALIDATE, and returns how many commands
// that answered. Like any write it runs to its end, even if the client goes or the node drains.
func answerPurge(c *conn) int {
	count, err := runPurge(c)
	if err != nil {
		return c.fail(err, 1)
	}
	c.session.Meter.Add(meter.Note{Kind: meter.Purged, N: int64(count)}, nil)
	c.Out.Int(int64(count))
	return 1
}

func runPurge(c *conn) (count int, err error) {
	purge := c.session.TakePurge()
	// The search must see every key that was there when the command arrived, even under READONLY.
	// This node's state only moves on from there, so it asks once, whatever becomes of the leader.
	if !c.batch.confirm().Current() {
		return 0, commands.ErrClusterDown
	}
	for applied, rested := false, time.Now(); !purge.Done(); {
		step, due := c.session.Search(purge)
		if due {
			c.batch.begin() // each step is held for a leader as long as a command is
			result, err := c.commit(step)
			if err != nil && applied {
				return count, errPurgeCut{count}
			} else if err != nil {
				return 0, err
			}
			applied, count = true, count+result.Count
		}
		if time.Since(rested) > purgeTurn {
			c.push.Deliver() // or the pushes about its own steps could overfill its mailbox
			c.Flush()
			time.Sleep(purgeRest)
			rested = time.Now()
		}
	}
	c.batch.arrived = time.Now() // the commands behind it have not been waiting for a leader
	return count, nil
}
