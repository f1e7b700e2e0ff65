package peer

import "sync"

// maxTable is far above the size of a cluster.
const maxTable = 256

// A table holds what peers have said. It is emptied when it is full, since they say it again.
type table[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]V
}

func (t *table[K, V]) put(key K, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil || len(t.entries) >= maxTable {
		t.entries = map[K]V{}
	}
	t.entries[key] = value
}

func (t *table[K, V]) get(key K) (value V, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, found = t.entries[key]
	return value, found
}

func (t *table[K, V]) take(key K) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.entries, key)
	return t.entries[key]
}
