//go:build !linux && !race

package table

// Only Linux takes advice about huge pages.

func keepSmall([]byte) {}

func makeHuge([]byte) {}
