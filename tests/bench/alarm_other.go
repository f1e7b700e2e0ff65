//go:build !linux

package main

import "time"

// The benchmarks run only on Linux. This lets the tree build elsewhere.
type alarm struct{}

func newAlarm() alarm                  { return alarm{} }
func (alarm) sleepUntil(due time.Time) { time.Sleep(time.Until(due)) }
func (alarm) close()                   {}
