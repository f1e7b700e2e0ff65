package clients

import "github.com/corral-cache/corral/tests/harness"

// Languages has, for each language, the function that builds and installs its package, and
// returns the applications that use it.
var Languages = map[string]func(harness.T) []App{
	"go":     Go,
	"java":   Java,
	"node":   Node,
	"ruby":   Ruby,
	"php":    PHP,
	"python": Python,
}
