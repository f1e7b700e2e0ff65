package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps to within microseconds. In an idle process, time.Sleep can be late by
// a millisecond, which is more than the latencies that are measured here.
type alarm struct {
	fd   int
	file *os.File // the same descriptor, for Go's poller to wait on
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		panic(err)
	}
	return alarm{fd, os.NewFile(uintptr(fd), "alarm")}
}

func (a alarm) sleepUntil(due time.Time) {
	left := time.Until(due)
	if left <= 0 {
		return
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(left))}, nil); err != nil {
		panic(err)
	}
	var expirations [8]byte
	if _, err := a.file.Read(expirations[:]); err != nil {
		panic(err)
	}
}

func (a alarm) close() { _ = a.file.Close() }
