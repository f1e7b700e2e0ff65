package suspend

import "golang.org/x/sys/unix"

const sinceBoot, whileAwake = unix.CLOCK_BOOTTIME, unix.CLOCK_MONOTONIC
