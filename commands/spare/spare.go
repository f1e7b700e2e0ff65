// Package spare lends out large buffers. A connection needs one only while a large
// value passes through it, and the one that was last given back is still in the
// processor's cache, where a new one would have to be cleared and then collected.
package spare

import pool "github.com/libp2p/go-buffer-pool"

// maxLent is the size past which a buffer is left to the collector, since what
// waits to be lent again counts as memory in use.
const maxLent = 4 << 20

// Take returns an empty buffer with room for at least size bytes.
func Take(size int) []byte {
	if size > maxLent {
		return make([]byte, 0, size)
	}
	return pool.Get(size)[:0]
}

// Grow returns b, or a copy of it, with room for n more bytes.
func Grow(b []byte, n int) []byte {
	if len(b)+n <= cap(b) {
		return b
	}
	return append(Take(max(len(b)+n, len(b)+len(b)/4)), b...)
}

// Give takes back a buffer to which nothing refers any more.
func Give(b []byte) {
	if cap(b) <= maxLent {
		pool.Put(b)
	}
}
