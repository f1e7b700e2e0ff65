//go:build !linux

package harness

import (
	"strconv"
	"strings"
	"syscall"
)

// childAttributes gives a child a process group of its own.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// stopped trusts that a SIGSTOP has taken effect, since only Linux shows it.
func stopped(int) error { return nil }

func resident(pid int) (all, files int64, err error) {
	out, _, err := Shell{}.Try("ps", "-o", "rss=", "-p", strconv.Itoa(pid))
	if err != nil {
		return 0, 0, err
	}
	kib, err := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
	return kib << 10, 0, err
}
