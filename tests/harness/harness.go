// Package harness starts real Corral nodes, clusters and peer servers for the
// tests and the benchmarks, and talks to them. Whatever it starts or opens ends
// with the test.
package harness

import (
	"time"
)

// T is the part of *testing.T that the harness needs. The benchmark program has
// its own, so that one scenario serves both. Testify accepts it.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	FailNow()
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Patience bounds every wait. Only a failing test uses it up, so it allows for
// an overloaded machine.
const Patience = 60 * time.Second

// Eventually calls check until it returns nil, and fails the test with its last
// error when Patience runs out. Unlike testify's, it stays on the caller's
// goroutine, so check may itself fail the test.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 25*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s: %v", Patience, what, err)
		}
		time.Sleep(pause)
	}
}
