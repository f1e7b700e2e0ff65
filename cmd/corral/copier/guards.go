package copier

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cmd/corral/copier/link"
	"github.com/corral-cache/corral/server/frame"
)

// copyGuards comes last. No push tells of a change to a guard, and one that stood on the
// target earlier could hide rows behind a filter that is not up to date.
func (c *copier) copyGuards() error {
	if !c.source.isCorral {
		return nil
	}
	copied := 0
	for db := range cachestore.Databases {
		if c.source.hasFeeds(db) {
			c.sayOnce("Feeds stay behind, and their filters arrive incomplete. Start corral feed on the target.")
		}
		for _, guard := range c.source.guards(db) {
			if !c.target.isCorral {
				c.say("The target has no guards, so database %d is without: %s", db, guard["command"])
				continue
			}
			if guard["warning"] != "" {
				c.say("On the target a * stands for one segment, where on the source it matches only a *: %s", guard["command"])
			}
			c.target.setGuard(db, guard["command"])
			copied++
		}
	}
	c.target.Settle()
	if copied > 0 && c.failure() == nil {
		c.say("Guards copied: %d.", copied)
	}
	return c.failure()
}

func (s *server) hasFeeds(db int) bool {
	if !s.hasTraits {
		return false
	}
	s.use(db)
	s.Send("FEED.LIST")
	feeds := s.Array()
	for range feeds {
		s.Skip()
	}
	return feeds > 0
}

// guards returns the texts of each entry of GUARD.LIST, or nothing after an error.
func (s *server) guards(db int) (all []map[string]string) {
	s.use(db)
	s.Send("GUARD.LIST")
	for n := s.Array(); n > 0 && s.Err() == nil; n-- {
		guard := map[string]string{}
		for left := s.Array(); left > 0 && s.Err() == nil; left -= 2 {
			if name := s.Text(); name == "command" || name == "warning" {
				guard[name] = s.Text()
			} else {
				s.Skip()
			}
		}
		all = append(all, guard)
	}
	if s.Err() != nil {
		return nil
	}
	return all
}

func (s *server) setGuard(db int, command string) {
	words, err := frame.Split([]byte(command), nil)
	s.Fail(err)
	var items link.Items
	for _, word := range words {
		items.Add(word)
	}
	s.use(db)
	s.PostWith(items)
}
