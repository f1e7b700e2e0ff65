//go:build !linux

package main

import "syscall"

// childAttributes keep Ctrl-C from a node, which would take the SIGTERM that follows
// for a second signal.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
