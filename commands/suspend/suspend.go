// Package suspend measures the time that Go's monotonic clock leaves out.
package suspend

import "time"

// Total returns how long the machine has been suspended since it booted, or 0 where the
// system does not say.
func Total() time.Duration { return total() }
