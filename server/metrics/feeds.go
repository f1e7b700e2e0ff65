package metrics

import (
	"strconv"

	"github.com/corral-cache/corral/commands"
)

func (f *Figures) feeds(s scrape) {
	for _, feed := range f.Inventory.Feeds {
		s := s.with("db", strconv.Itoa(feed.DB)).with("feed", commands.Quote(feed.Name))
		s.gauge("feed_lag_seconds", feed.Lag.Seconds(), "Time since the feed was last known to have applied all that the database had committed.")
		s.flag("feed_running", feed.Holder != "", "Whether a process holds the feed's lease.")
	}
}
