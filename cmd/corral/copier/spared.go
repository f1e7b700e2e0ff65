package copier

import (
	"cmp"
	"slices"
)

// This file keeps --replace from destroying what a copy in the other direction would have
// refused. A stream that stayed on Redis when the rest moved is missing from Corral, but
// nobody has deleted it.

// spare returns those of the keys that must stay as they are on the target, and notes them.
// One that the source holds too is refused, since its value then has nowhere to go.
func (c *copier) spare(db int, keys []string) map[string]obstacle {
	if !c.Replace || len(keys) == 0 {
		return nil
	}
	spared := c.obstaclesOnTarget(db, keys)
	names := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !spared[key].exists() })
	records := c.source.read(db, names)
	if c.failure() != nil {
		return spared
	}
	for _, r := range records {
		c.adapt(db, &r)
		if r.kind != nil {
			c.refuse(takenName, place{db, r.key})
		}
		c.spared.add(spared[r.key], place{db, r.key})
	}
	return spared
}

func (c *copier) obstaclesOnTarget(db int, keys []string) map[string]obstacle {
	found := map[string]obstacle{}
	var large []place
	for _, r := range c.target.read(db, keys) {
		at := place{db, r.key}
		_, seenBefore := c.postponed[at]
		if o := cmp.Or(r.obstacle, c.target.cannotGive(c.source, r.kind, r.content)); o.exists() {
			found[r.key] = o
		} else if r.large && !seenBefore && !c.target.isCorral { // only Redis can hide an obstacle in a later page
			large = append(large, at)
		}
	}
	for _, at := range large {
		if r, _ := c.target.walkFor(c.source, at, everyPage); r.obstacle.exists() {
			found[at.key] = r.obstacle
		}
	}
	return found
}

// listSpared names the keys that the last pass has spared.
func (c *copier) listSpared() {
	if len(c.spared) > 0 {
		c.say("These stay on the target, since they could not have been copied to the source:")
	}
	for _, o := range c.spared.obstacles() {
		c.say("  %s: %s", o.what, c.spared[o])
	}
}
