//go:build !linux

package harness

import "syscall"

// childAttributes gives a child a process group of its own.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// stopped trusts that a SIGSTOP has taken effect, since only Linux shows it.
func stopped(int) error { return nil }
