package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// A bench is to a scenario what *testing.T is to a test. It is a harness.T.
type bench struct {
	settings
	cores    string // where servers are started; empty for anywhere
	failed   atomic.Bool
	cleanups []func()
}

// execute runs a scenario and its cleanups, and reports whether it passed.
func (b *bench) execute(run func(*bench)) bool {
	done := make(chan struct{})
	go func() { // a goroutine of its own, for FailNow to end
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(b.cleanups) {
				cleanup()
			}
		}()
		run(b)
	}()
	<-done
	return !b.Failed()
}

// scope runs a part of a scenario, and then stops whatever that part started.
func (b *bench) scope(run func(*bench)) {
	if !(&bench{settings: b.settings, cores: b.cores}).execute(run) {
		b.FailNow()
	}
}

// size returns full, or a tenth of it in a short run.
func (b *bench) size(full int) int { return pick(b.short, full/10, full) }

// wants reports whether -rows lets a row through.
func (b *bench) wants(row string) bool { return b.rows.MatchString(row) }

func (b *bench) Helper()          {}
func (b *bench) Failed() bool     { return b.failed.Load() }
func (b *bench) Cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

func (b *bench) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (b *bench) Errorf(format string, args ...any) {
	b.Logf(format, args...)
	b.failed.Store(true)
}

func (b *bench) Fatalf(format string, args ...any) {
	b.Logf(format, args...)
	b.FailNow()
}

func (b *bench) FailNow() {
	b.failed.Store(true)
	runtime.Goexit()
}

func (b *bench) TempDir() string {
	dir, err := os.MkdirTemp("", "corral-bench-")
	require.NoError(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
