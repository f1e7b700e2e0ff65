package commands

import (
	"bytes"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/object"
)

// Filter returns the filter under key, or nil if key holds nothing.
func (c *Call) Filter(key []byte) (*bloomstore.Filter, error) {
	if last := &c.lastFilter; last.filter != nil && last.db == c.DB.Index() && bytes.Equal(last.key, key) {
		return last.filter, nil
	}
	it, held := c.DB.Get(key)
	if held && it.Kind != object.Filter {
		return nil, ErrWrongType
	}
	filter, _ := it.Object.(*bloomstore.Filter)
	if !c.DB.Writable {
		c.lastFilter = foundFilter{c.DB.Index(), key, filter}
	}
	return filter, nil
}

// A foundFilter saves a pipeline of checks from looking its one filter up again
// and again. It is good only while the read lock is held.
type foundFilter struct {
	db     int
	key    []byte
	filter *bloomstore.Filter
}

// EndRead must come before the read lock is released.
func (c *Call) EndRead() { c.lastFilter = foundFilter{} }
