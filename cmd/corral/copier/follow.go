package copier

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// roundPause lets the changes of a busy key add up to one copy.
	roundPause = 10 * time.Millisecond
	// idleTime is the longest between two rounds, so that a lost server is noticed.
	idleTime = time.Second
	// passSlice is how long a pass runs between two rounds.
	passSlice      = 100 * time.Millisecond
	statusInterval = 10 * time.Second
)

// follow copies what changes until the user stops it.
func (c *copier) follow() error {
	c.following = true
	c.sayOnce("Following changes. To switch: stop the writers, press Ctrl-C here, and start them on the target once this has verified.")
	for c.stop.Err() == nil {
		time.Sleep(roundPause)
		if !c.source.feed.HasChanges() && !c.target.feed.HasChanges() && len(c.postponed) == 0 && time.Since(c.caughtUp) < idleTime {
			continue
		}
		if err := c.catchUpFully(); err != nil {
			return err
		}
		if time.Since(c.spoke) > statusInterval {
			c.say("Following: %s changes copied so far; large keys that are still changing: %d.", humanize.Comma(c.followed), len(c.postponed))
		}
	}
	c.sayOnce("Copying the last changes, and verifying.")
	if err := c.catchUpFully(); err != nil {
		return err
	}
	c.largeAfter = time.Time{}
	c.copyPostponed()
	return c.failure()
}

func (c *copier) catchUpFully() error {
	err := c.catchUp()
	for err == nil && c.needsPass {
		c.say("Any key may have changed, so all are compared.")
		err = c.level()
		if c.stop.Err() != nil {
			break // the verification tells whether that was enough
		}
	}
	return err
}

// catchUp is one round: it makes sure that nobody else has written to the target, and then
// copies the keys that have changed on the source.
func (c *copier) catchUp() error {
	doubts, err := c.examineTarget()
	if err != nil {
		return err
	}
	changed := c.takeChanges()
	if err := cmp.Or(c.failure(), c.judge(doubts, changed)); err != nil {
		return err
	}
	c.followed += int64(len(changed))
	c.inEachDatabase(changed, func(db int, keys []string) {
		spared := c.spare(db, keys)
		keys = slices.DeleteFunc(keys, func(key string) bool { return spared[key].exists() })
		for _, at := range c.copySmall(db, keys, c.noteCreated) {
			c.postponed[at] = struct{}{}
		}
	})
	c.copyPostponed()
	c.caughtUp = time.Now()
	return c.failure()
}

// takeChanges returns the names that have changed on the source, and notes whether any may have.
func (c *copier) takeChanges() map[string]struct{} {
	changes := c.source.feed.Take()
	c.source.countKeys()
	if changes.Flushed || changes.Overflowed || c.hasSwapped() {
		c.needsPass = true
	}
	if changes.Keys == nil {
		return map[string]struct{}{}
	}
	return changes.Keys
}

// hasSwapped reports a SWAPDB since it was last called. Redis pushes nothing for one.
func (c *copier) hasSwapped() bool {
	if c.source.isCorral {
		return false
	}
	before := c.swaps
	c.swaps = fields(c.source.info("commandstats")["cmdstat_swapdb"], ",", "=")["calls"]
	return c.swaps != before
}

// inEachDatabase is for keys from pushes, which name no database.
func (c *copier) inEachDatabase(names map[string]struct{}, do func(db int, keys []string)) {
	keys := slices.Collect(maps.Keys(names))
	for _, db := range c.databases() {
		for batch := range c.batches(db, keys) {
			do(db, batch)
		}
	}
}

// copyPostponed gives large keys at most a quarter of the time, since each change to one
// has all of it copied again.
func (c *copier) copyPostponed() {
	began := time.Now()
	if began.Before(c.largeAfter) || len(c.postponed) == 0 {
		return
	}
	for _, at := range slices.Collect(maps.Keys(c.postponed)) {
		delete(c.postponed, at)
		c.copyLarge(at)
	}
	c.largeAfter = time.Now().Add(3 * time.Since(began))
}
