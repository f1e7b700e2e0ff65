package commands

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore/table"
)

const warmBatch = table.WarmBatch

type hints = [warmBatch]table.Hint

// warm overlaps the cache misses of the next commands, as far as they are the
// machine's. It returns how many it has given a hint for their first key.
func (c *Call) warm(reqs []Request, found *hints) (n int) {
	var keys [warmBatch][]byte
	for ; n < min(len(reqs), warmBatch) && reqs[n].Cmd != nil && reqs[n].Cmd.Run != nil; n++ {
		if first := reqs[n].Cmd.Keys.First; first > 0 && first < len(reqs[n].Args) {
			keys[n] = reqs[n].Args[first]
		}
	}
	// A run on one key, such as a filter, has no misses to overlap.
	if n > 1 && (!bytes.Equal(keys[0], keys[1]) || !bytes.Equal(keys[0], keys[n-1])) {
		c.db.Warm(keys[:n], found)
	} else {
		clear(found[:n])
	}
	return n
}
