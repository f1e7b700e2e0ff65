// Package rig is what the fault tests patch into their own build of the server.
// Nothing that is shipped imports it.
package rig

import (
	"os"
	"strings"
	"time"
)

// The environment variables by which a test controls a node.
const (
	// ClockVar names a file that holds the clock's error, as a duration.
	ClockVar = "RIG_CLOCK"
	// RoutesVar lists the proxy for each peer: "peer=proxy peer=proxy".
	RoutesVar = "RIG_ROUTES"
	// BugVar names the planted bug that is switched on.
	BugVar = "RIG_BUG"
)

// LeadersBatch is the size of a batch that holds about two of the tests' writes.
const LeadersBatch = 80

// Skew returns what this node's wall clock shows at a true time.
func Skew(at time.Time) time.Time {
	text, _ := os.ReadFile(os.Getenv(ClockVar))
	offset, _ := time.ParseDuration(string(text)) // there is no file until the first step
	return at.Add(offset)
}

// Route returns the address to dial for a peer.
func Route(addr string) string {
	for route := range strings.FieldsSeq(os.Getenv(RoutesVar)) {
		if proxy, ok := strings.CutPrefix(route, addr+"="); ok {
			return proxy
		}
	}
	return addr
}

// Planted reports whether a bug is switched on.
func Planted(bug string) bool { return os.Getenv(BugVar) == bug }
