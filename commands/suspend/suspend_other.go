//go:build !linux && !darwin

package suspend

import "time"

func total() time.Duration { return 0 }
