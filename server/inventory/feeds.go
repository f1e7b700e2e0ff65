package inventory

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/feeds"
)

// A Feed is a "corral feed" that has run against a database.
type Feed struct {
	DB      int
	Name    string
	Holder  string // the process that is working, or ""
	Lag     time.Duration
	Filters int
}

// addFeeds is given the time, since the log's stands still once a feed has stopped.
func (inv *Inventory) addFeeds(db *cachestore.Txn, now int64) {
	for _, name := range db.Feeds().Names() {
		state, _ := db.Feeds().Get(name)
		feed := Feed{DB: db.Index(), Name: string(name), Lag: time.Duration(state.Lag(now)) * time.Millisecond, Filters: len(db.Feeds().Filters(name))}
		if state.Held(now) {
			feed.Holder = state.Holder
		}
		inv.Feeds = append(inv.Feeds, feed)
	}
}

// Behind reports whether the feed is so late that its filters let everything through.
func (f *Feed) Behind() bool { return f.Lag >= feeds.MaxLag*time.Millisecond }

// State is one word: current, behind or stopped.
func (f *Feed) State() string {
	switch {
	case f.Holder == "":
		return "stopped"
	case f.Behind():
		return "behind"
	}
	return "current"
}
