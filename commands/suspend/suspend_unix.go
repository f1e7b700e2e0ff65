//go:build linux || darwin

package suspend

import (
	"time"

	"golang.org/x/sys/unix"
)

func total() time.Duration {
	var all, awake unix.Timespec
	if unix.ClockGettime(sinceBoot, &all) != nil || unix.ClockGettime(whileAwake, &awake) != nil {
		return 0
	}
	return time.Duration(all.Nano() - awake.Nano())
}
