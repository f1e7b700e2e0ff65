package main

import (
	"os/signal"
	"syscall"
)

// surviveHangUp keeps a server running when its terminal closes or a log rotator
// signals it, and when the program that reads its log goes away. Redis does the same.
func surviveHangUp() { signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) }
