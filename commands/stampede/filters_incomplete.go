package stampede

import (
	"log/slog"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

// ExportCommand ends a FilterCure, in place of the program that prints the ids.
const ExportCommand = "EXPORT-COMMAND"

// FilterCure returns the shell command that loads a missing or incomplete filter.
func FilterCure(db int, name []byte, flags ...string) string {
	words := []string{"corral bloom load", commands.ShellQuote(string(name))}
	if db != 0 {
		words = append(words, "--db", strconv.Itoa(db))
	}
	words = append(words, flags...)
	return strings.Join(words, " ") + " -- " + ExportCommand
}

func warnIfIncomplete(log *slog.Logger, db *cachestore.Txn, name []byte, filter *bloomstore.Filter) {
	if reason := filter.Incomplete(); reason != bloomstore.Complete && db.Feeds().Of(name) == nil { // a feed loads its own
		log.Warn("a filter is incomplete, and rules nothing out until it is loaded again",
			"filter", string(name), "db", db.Index(), "reason", reason.String(), "cure", FilterCure(db.Index(), name))
	}
}

// WarnOfFilters names the incomplete filters of a database that was restored.
func WarnOfFilters(log *slog.Logger, db *cachestore.Txn) {
	for name, filter := range db.Filters().All() {
		warnIfIncomplete(log, db, name, filter.(*bloomstore.Filter))
	}
}
