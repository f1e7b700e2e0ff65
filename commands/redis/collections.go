package redis

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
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
func readAs[T container](c *commands.Call, key []byte) (v T, err error) {
	it, err := c.Lookup(key, v.Kind())
	if it.Kind != v.Kind() {
		return collection.Empty(v.Kind()).(T), err
	}
	return it.Object.(T), nil
}

// editAs returns the collection under key, to be changed and then passed to
// edited. A missing key gets a new one, and is fenced even if that stays empty.
func editAs[T container](c *commands.Call, key []byte) (v T, err error) {
	it, held := c.DB.Edit(key)
	switch {
	case !held:
		return collection.New(v.Kind()).(T), nil
	case it.Kind != v.Kind():
		return v, commands.ErrWrongType
	}
	return it.Object.(T), nil
}

// edited follows a change to v, which had this many elements before. It creates
// the key, or deletes it once it is empty.
func edited(c *commands.Call, key []byte, v container, had int, event string) {
	switch {
	case had == 0:
		c.DB.Put(key, &cachestore.Item{Kind: v.Kind(), Object: v}, event)
	case v.Len() == 0:
		c.DB.Announce(key, v.Kind(), event)
		c.DB.Delete(key, cachestore.DelEvent)
	default:
		c.DB.Edited(key, event)
	}
}

// removed ends a command that may have taken elements out of v, which had this many.
func removed(c *commands.Call, key []byte, v container, had int, event string) {
	if v.Len() != had {
		edited(c, key, v, had, event)
	}
	c.Count(had - v.Len())
}

// storeResult puts v in place of whatever key holds, and replies with its length.
func storeResult(c *commands.Call, key []byte, v container, event string) error {
	switch {
	case v.Len() == 0:
		c.DB.Delete(key, cachestore.DelEvent)
	case !c.DB.Fits(int(v.Size())):
		return commands.ErrOOM
	default:
		edited(c, key, v, 0, event)
	}
	c.Count(v.Len())
	return nil
}

// A replySize measures the reply to a pop, which must not take out more than it can
// deliver. The Writer's own count would not do, as it differs between nodes.
type replySize int

// add counts an element, with room for its framing and its score.
func (h *replySize) add(element []byte) { *h += replySize(len(element)) + 48 }

func (h replySize) check() error {
	if h > resp.MaxReply {
		return commands.ErrBigReply
	}
	return nil
}

func length[T container](c *commands.Call) error {
	v, err := readAs[T](c, c.Args[1])
	c.Count(v.Len())
	return err
}
