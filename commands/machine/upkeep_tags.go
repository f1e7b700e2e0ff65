package machine

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
)

// findOldestEvery is how often the leader reads all loads, while there are fences to prune.
const findOldestEvery = time.Second

// tagUpkeep paces the steps that give the memory of tags back. Readers do not see what those
// remove, so they go at the pace of a sweep that is behind.
type tagUpkeep struct {
	last        time.Time
	owed        int // how many keys the writes since then could have brought
	oldestToken uint64
	foundOldest time.Time
}

// plan adds the steps that are due.
func (p *tagUpkeep) plan(u *upkeep, store *cachestore.Store, f Facts) {
	p.owed += f.Incoming / leastWrite
	if f.Now.Sub(p.last).Abs() < sweepPause && p.owed < maxSwept {
		return
	}
	p.last, p.owed = f.Now, 0
	if store.HasMarkedTags() {
		u.begin(reclaimStep)
	}
	if !store.HasFences() {
		return
	}
	if f.Now.Sub(p.foundOldest).Abs() >= findOldestEvery {
		p.oldestToken, p.foundOldest = store.OldestToken(), f.Now
	}
	if store.HasFencesBefore(p.oldestToken) {
		u.begin(pruneStep)
		u.steps.putUint(p.oldestToken)
	}
}
