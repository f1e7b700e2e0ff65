package commands

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands/resp"
)

// This file has what hashes, sets, sorted sets and lists have in common.

// maxRepeats bounds the random picks that may repeat, since the data does not.
const maxRepeats = 1 << 20

// A container is a collection. No key holds an empty one.
type container interface {
	object.Value
	Len() int
}

// readAs returns the collection under key, to be read. For a missing key, and with
// an error, that is an empty one.
func readAs[T container](c *Call, key []byte) (v T, err error) {
	it, err := c.read(key, v.Kind())
	if it.Kind != v.Kind() {
		return collection.Empty(v.Kind()).(T), err
	}
	return it.Object.(T), nil
}

// editAs returns the collection under key, to be changed and then passed to
// edited. For a missing key, that is a new one.
func editAs[T container](c *Call, key []byte) (v T, err error) {
	it, held := c.db.Edit(key)
	switch {
	case !held:
		c.db.Void(key) // even if the command finds nothing to change
		return collection.New(v.Kind()).(T), nil
	case it.Kind != v.Kind():
		return v, errWrongType
	}
	return it.Object.(T), nil
}

// edited follows a change to v, which had this many elements before. It creates
// the key, or deletes it once it is empty.
func (c *Call) edited(key []byte, v container, had int, event string) {
	switch {
	case had == 0:
		c.db.Put(key, &cachestore.Item{Kind: v.Kind(), Object: v}, event)
	case v.Len() == 0:
		c.db.Announce(key, v.Kind(), event)
		c.db.Delete(key, "del")
	default:
		c.db.Edited(key, event)
	}
}

// removed ends a command that may have taken elements out of v, which had this many.
func (c *Call) removed(key []byte, v container, had int, event string) {
	if v.Len() != had {
		c.edited(key, v, had, event)
	}
	c.Count(had - v.Len())
}

// storeResult puts v in place of whatever key holds, and replies with its length.
func (c *Call) storeResult(key []byte, v container, event string) error {
	switch {
	case v.Len() == 0:
		c.db.Delete(key, "del")
	case !c.db.Fits(int(v.Size())):
		return errOOM
	default:
		c.edited(key, v, 0, event)
	}
	c.Count(v.Len())
	return nil
}

// A haul measures the reply to a pop, which must not take out more than it can
// deliver. The Writer's own count would not do, as it differs between nodes.
type haul int

// add counts an element, with room for its framing and its score.
func (h *haul) add(element []byte) { *h += haul(len(element)) + 48 }

func (h haul) check() error {
	if h > resp.MaxReply {
		return errBigReply
	}
	return nil
}

func length[T container](c *Call) error {
	v, err := readAs[T](c, c.Args[1])
	c.Count(v.Len())
	return err
}
