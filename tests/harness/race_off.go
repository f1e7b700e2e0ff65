//go:build !race

package harness

// Raced reports whether this program, and so the server that it builds, runs
// under the race detector.
const Raced = false
