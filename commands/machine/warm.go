package machine

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
)

const warmBatch = table.WarmBatch

type hints = [warmBatch]table.Hint

// warm overlaps the cache misses of the next commands, as far as they are the
// machine's. It returns how many it has given a hint for their first key.
func warm(c *commands.Call, reqs []commands.Request, found *hints) (n int) {
	var keys [warmBatch][]byte
	members := false
	for ; n < min(len(reqs), warmBatch) && reqs[n].Cmd != nil && reqs[n].Cmd.Run != nil; n++ {
		cmd, args := reqs[n].Cmd, reqs[n].Args
		if first := cmd.Keys.FirstPlace(); first > 0 && first < len(args) {
			keys[n] = args[first]
		}
		members = members || cmd.Members.First != 0
	}
	switch {
	case n == 0 || n == 1 && !members:
		clear(found[:n])
	case n == 1 || bytes.Equal(keys[0], keys[1]) && bytes.Equal(keys[0], keys[n-1]):
		// A run on one key, such as a filter, needs only one hint.
		c.DB.Warm(keys[:1], found)
		for i := range n {
			found[i] = found[0]
		}
	default:
		c.DB.Warm(keys[:n], found)
	}
	if members {
		warmMembers(reqs[:n], found)
	}
	return n
}

// warmMembers goes on into the collections that the hints point at.
func warmMembers(reqs []commands.Request, found *hints) {
	probes := make([]collection.Probe, 0, collection.WarmBatch)
	for i := range reqs {
		v := found[i].Object()
		for member := range reqs[i].Cmd.Members.In(reqs[i].Args) {
			if len(probes) == cap(probes) {
				break
			}
			probes = append(probes, collection.Probe{In: v, Member: member})
		}
	}
	if len(probes) > 1 {
		collection.Warm(probes)
	}
}

// warmWrites does the same across writes, each of which may be a single command. It
// takes the first argument of each for a key, since a wrong guess costs only time.
func (m *Machine) warmWrites(writes []Write) {
	var keys [warmBatch][]byte
	n, db := 0, 0
	for _, w := range writes {
		if p := payload(w.Payload); p.byte() == commandsPayload {
			db, _, _, _ = int(p.byte()), p.byte(), p.uint(), p.bytes()
			keys[n] = p.bytes()
			n++
		}
	}
	m.writer.call.DB.Open(m.store, db%cachestore.Databases)
	m.writer.call.DB.Warm(keys[:n], &m.writer.hints)
}
