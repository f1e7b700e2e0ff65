package harness

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// A Program is a T for use outside go test. Its zero value is ready.
type Program struct {
	failed   atomic.Bool
	cleanups []func()
}

// Run runs f and then the cleanups, and reports whether all went well.
func (p *Program) Run(f func()) bool {
	done := make(chan struct{})
	go func() { // a goroutine of its own, for FailNow to end
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(p.cleanups) {
				cleanup()
			}
		}()
		f()
	}()
	<-done
	return !p.Failed()
}

// Helper does nothing.
func (p *Program) Helper() {}

// Failed reports whether anything has failed.
func (p *Program) Failed() bool { return p.failed.Load() }

// Cleanup has f run at the end, before those that were added earlier.
func (p *Program) Cleanup(f func()) { p.cleanups = append(p.cleanups, f) }

// Logf prints a line on standard error.
func (p *Program) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Errorf logs a failure, and goes on.
func (p *Program) Errorf(format string, args ...any) {
	p.Logf(format, args...)
	p.failed.Store(true)
}

// Fatalf logs a failure, and ends the run.
func (p *Program) Fatalf(format string, args ...any) {
	p.Logf(format, args...)
	p.FailNow()
}

// FailNow ends the run as failed.
func (p *Program) FailNow() {
	p.failed.Store(true)
	runtime.Goexit()
}

// TempDir returns a new folder, which is removed at the end.
func (p *Program) TempDir() string {
	dir, err := os.MkdirTemp("", "corral-")
	require.NoError(p, err)
	p.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
