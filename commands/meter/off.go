//go:build unmetered

package meter

// On is false only in the build against which the cost of counting is measured.
const On = false
