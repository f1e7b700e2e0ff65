//go:build race

package table

// The race detector sees only Go's own memory, so under it the pages come from the heap.

func mapPage() []byte { return make([]byte, pageSize) }

func unmap([]byte) {}

func discard([]byte) {}

func makeHuge([]byte) {}

func keepSmall([]byte) {}
