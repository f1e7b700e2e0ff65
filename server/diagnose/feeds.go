package diagnose

import (
	"fmt"
	"time"

	"github.com/corral-cache/corral/server/inventory"
)

func feedName(f *inventory.Feed) string { return inDatabase("feed "+Legible(f.Name), f.DB) }

// feedLine says how a feed is doing, whether well or not.
func feedLine(f *inventory.Feed) string {
	return fmt.Sprintf("%s: %s, lag %v", feedName(f), f.State(), f.Lag.Round(10*time.Millisecond))
}

// lateFeeds names the feeds that no longer keep the cache right.
func (s *survey) lateFeeds() (warnings []Advice) {
	for i := range s.Feeds {
		f := &s.Feeds[i]
		if !f.Behind() {
			continue
		}
		a := Advice{
			Title: "a feed is " + f.State(), Subject: feedName(f),
			Evidence: fmt.Sprintf("values may lack the database's changes of the last %v", f.Lag.Truncate(time.Second)),
			Steps:    []Step{{Text: "Start corral feed again; its last output says why it stopped. If it is no longer wanted, run it with --drop."}},
		}
		if f.Filters > 0 {
			a.Evidence += ", and its filters let everything through"
		}
		if f.Holder != "" {
			a.Steps = []Step{{Text: fmt.Sprintf("Read the output of %s. It may be working through a large transaction, or waiting for the database.", Legible(f.Holder))}}
		}
		warnings = append(warnings, a)
	}
	return warnings
}
