package cachestore

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/object"
)

// maxSummedObject is the size of the largest object whose content is summed.
const maxSummedObject = 4 << 10

// A Checksum is a running sum of the changes to a store. Nodes compare theirs, to notice
// one that has applied an entry in its own way. What is summed belongs to the rules,
// since two releases that run side by side must come to the same sum.
//
// Each change adds its key, the store's size after it, and the string and the times that
// it stored. To encode an object at each change would be slow, so only the last object
// that an entry changed is summed by its content.
type Checksum struct {
	sum uint64
	on  bool

	lastObject object.Value
	hasher     *xxh3.Hasher
	encoder    *object.Encoder
}

// Sum returns the checksum.
func (c *Checksum) Sum() uint64 { return c.sum }

// Add sums up bytes that must be the same on every node.
func (c *Checksum) Add(b []byte) {
	if c.on {
		c.add(b)
	}
}

func (c *Checksum) add(b []byte) { c.addNumber(xxh3.Hash(b)) }

func (c *Checksum) addNumber(n uint64) {
	const goldenRatio = 0x9e3779b97f4a7c15
	if c.on {
		c.sum = (bits.RotateLeft64(c.sum, 29) + n + 1) * goldenRatio
	}
}

func (c *Checksum) addItem(it *Item) {
	if c.on {
		c.sumItem(it)
	}
}

func (c *Checksum) sumItem(it *Item) {
	c.Add(it.Value)
	if it.Label != nil {
		c.Add(it.Label)
	}
	for _, n := range [...]int64{int64(it.Kind), it.Deadline, it.FreshUntil, it.Window} {
		c.addNumber(uint64(n))
	}
	c.noteObject(it.Object)
}

func (c *Checksum) noteObject(v object.Value) {
	if c.on && v != nil && v.Size() <= maxSummedObject {
		c.lastObject = v
	}
}

// endEntry sums up the object that was noted last.
func (c *Checksum) endEntry() {
	v := c.lastObject
	c.lastObject = nil
	if v == nil || v.Size() > maxSummedObject {
		return
	}
	if c.hasher == nil {
		c.hasher = xxh3.New()
		c.encoder = object.NewEncoder(c.hasher)
	}
	c.hasher.Reset()
	v.Encode(c.encoder)
	_ = c.encoder.Flush() // a hasher does not fail
	c.addNumber(c.hasher.Sum64())
}
