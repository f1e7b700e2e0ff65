package main

import "syscall"

// childAttributes keep Ctrl-C from a node, which would take the SIGTERM that follows
// for a second signal, and end the node if this process is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
