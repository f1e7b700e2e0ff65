package copier

import (
	"errors"
	"fmt"
	"maps"
)

// This file finds out whether something else writes to the target. If the application has
// moved, the copier must stop: a session that is refreshed on the target would expire on
// the source, and the copier would then delete it.
//
// The target pushes the name of each key that changes other than by the copier's hand. But
// it pushes for an expiry too, and names no database. So a name is only a suspect. It is
// guilty if it cannot have expired, or if the servers differ in it for no reason on the source.

// A watch is what is known of the target since the last round.
type watch struct {
	suspects map[string]struct{}
	// created has the keys that the copier may have written just after they expired.
	created map[string]struct{}
}

// A doubt is a suspect in which the servers differ.
type doubt struct {
	place
	onTarget bool
}

func (c *copier) noteCreated(key string) {
	if c.Follow {
		c.watch.created[key] = struct{}{}
	}
}

// examineTarget compares the suspects. They stay until they are judged, in case the source is lost.
func (c *copier) examineTarget() (doubts []doubt, err error) {
	changes := c.target.feed.Take()
	if changes.Flushed {
		return nil, intrusion("it was flushed, or many keys were changed at once")
	}
	c.needsPass = c.needsPass || changes.Overflowed
	maps.Copy(c.watch.suspects, changes.Keys)
	if len(c.watch.suspects) == 0 {
		return nil, c.failure()
	}
	c.target.countKeys()
	held := map[string]int{}
	c.inEachDatabase(c.watch.suspects, func(db int, keys []string) {
		for _, found := range c.compare(db, keys) {
			if found.onTarget {
				held[found.key]++
			}
			if !found.equal {
				doubts = append(doubts, doubt{place{db, found.key}, found.onTarget})
			}
		}
	})
	for key, databases := range held {
		if _, created := c.watch.created[key]; !created && databases == len(c.inUse) {
			return nil, intrusion(fmt.Sprintf("%.100q has changed there", key))
		}
	}
	return doubts, c.failure()
}

// judge is given the names that had changed on the source by the time the doubts were
// raised. It adds those of the doubts that are cleared, so that they are copied again.
func (c *copier) judge(doubts []doubt, changed map[string]struct{}) error {
	for _, d := range doubts {
		_, isChanged := changed[d.key]
		_, isPostponed := c.postponed[d.place]
		_, isCreated := c.watch.created[d.key]
		mayBeBehind := (c.needsPass || c.inPass) && (!d.onTarget || isCreated)
		switch {
		case isChanged || isPostponed || mayBeBehind:
		case d.onTarget:
			return intrusion(d.String() + " has changed there")
		default:
			return intrusion(d.String() + " was deleted there, or evicted for lack of memory")
		}
	}
	for _, d := range doubts {
		changed[d.key] = struct{}{}
	}
	clear(c.watch.suspects)
	clear(c.watch.created)
	return nil
}

func intrusion(evidence string) error {
	return errors.New("something else writes to the target: " + evidence + ". The copier has stopped, so as not to undo such writes, and has not verified. " +
		"If the application has moved, it may lack the source's last changes. Otherwise stop that writer, and run again with --replace")
}
