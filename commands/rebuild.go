package commands

import (
	"cmp"
	"time"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// buildIdleTime is how long a build lasts without a command from its owner. The
// application's adds do not count, or they would keep an abandoned one for ever.
const buildIdleTime = 10 * time.Minute

func rebuildCommands() []Command {
	filter := Keys{First: 2, Last: 2, Step: 1}
	return []Command{
		{
			Name: "bf.rebuild|begin", Args: "key error_rate capacity", Arity: 5, Keys: filter, Flags: MayWrite, Run: beginBuild,
			Summary: "Starts to build a filter's replacement, which every later BF.ADD also reaches. Returns the build's id.",
		},
		{
			Name: "bf.rebuild|add", Args: "key id item [item ...]", Arity: -5, Keys: filter, Flags: Writes, Run: addToBuild,
			Summary: "Adds items to a build. Returns how many were new.",
		},
		{
			Name: "bf.rebuild|commit", Args: "key id", Arity: 4, Keys: filter, Flags: Writes, Run: commitBuild,
			Summary: "Replaces the filter with the build, in one step.",
		},
		{
			Name: "bf.rebuild|abort", Args: "key id", Arity: 4, Keys: filter, Flags: Writes, Run: abortBuild,
			Summary: "Drops a build, and leaves the filter as it is.",
		},
	}
}

// build returns the rebuild of the filter under key, or nil.
func (c *Call) build(key []byte) *bloomstore.Build {
	value, _ := c.db.Build(key)
	build, _ := value.(*bloomstore.Build)
	return build
}

// namedBuild returns the build of the command's key and id.
func (c *Call) namedBuild() (*bloomstore.Build, error) {
	build := c.build(c.Args[2])
	if id, err := ParseInt(c.Args[3]); err != nil || build == nil || uint64(id) != build.ID {
		return nil, errorf("ERR no such build: it has ended, was idle for %s, or was cancelled by a BEGIN, a DEL or a flush",
			formatDuration(buildIdleTime.Milliseconds()))
	}
	return build, nil
}

func (c *Call) keepBuild(build *bloomstore.Build) {
	c.db.PutBuild(c.Args[2], build, c.db.Now+buildIdleTime.Milliseconds())
}

func beginBuild(c *Call) error {
	key := c.Args[2]
	spec, err := parseSpec(c.Args[3], c.Args[4])
	if err = cmp.Or(err, c.needLog()); err != nil {
		return err
	}
	if _, err := c.filter(key); err != nil {
		return err
	}
	room := c.db.Room() - int64(len(key))
	if cancelled := c.build(key); cancelled != nil {
		room += cancelled.Size()
	}
	filter, err := bloomstore.New(spec, room)
	if err != nil {
		return filterError(err)
	}
	c.allocated(int(filter.Size()))
	build := &bloomstore.Build{ID: c.db.NextToken(), Filter: filter}
	c.keepBuild(build)
	c.BulkInt(int64(build.ID))
	return nil
}

func addToBuild(c *Call) error {
	build, err := c.namedBuild()
	if err != nil {
		return err
	}
	count := build.Filter.Count()
	_, err = c.addAll(build.Filter, c.Args[4:], nil)
	c.keepBuild(build)
	c.Int(build.Filter.Count() - count)
	return err
}

func commitBuild(c *Call) error {
	key := c.Args[2]
	build, err := c.namedBuild()
	if err != nil {
		return err
	}
	old, err := c.filter(key)
	if err != nil {
		return err
	}
	if c.db.Rules() >= rules.V2 {
		// A build that is refused stays, so that its owner can add to it and try again.
		if err := c.db.VetBuild(key, build.Filter); err != nil {
			return err
		}
	}
	c.db.DropBuild(key)
	if reason := build.Filter.Incomplete(); reason != bloomstore.Complete {
		return errorf("ERR the build is dropped, since it lacks items: %v", reason)
	}
	if old != nil && old.Incomplete() != bloomstore.Complete {
		c.Host.Log.Info("a filter is complete again", "filter", string(key), "db", c.db.Index())
	}
	it, _ := c.db.Get(key)
	c.db.Put(key, &cachestore.Item{Kind: object.Filter, Object: build.Filter, Deadline: it.Deadline}, "bf.rebuild")
	c.OK()
	return nil
}

func abortBuild(c *Call) error {
	if _, err := c.namedBuild(); err != nil {
		return err
	}
	c.db.DropBuild(c.Args[2])
	c.OK()
	return nil
}
