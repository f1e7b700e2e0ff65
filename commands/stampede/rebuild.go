package stampede

import (
	"cmp"
	"time"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// buildIdleTime is how long a build lasts without a command from its owner. The
// application's adds do not count, or they would keep an abandoned one for ever.
const buildIdleTime = 10 * time.Minute

func rebuildCommands() []commands.Command {
	filter := commands.Keys{First: 2, Last: 2, Step: 1}
	return []commands.Command{
		{
			Name: "bf.rebuild|begin", Args: "key error_rate capacity", Arity: 5, Keys: filter, Flags: commands.MayWrite, Run: beginBuild,
			Summary: "Starts to build a filter's replacement, which every later BF.ADD also reaches. Returns the build's id.",
		},
		{
			Name: "bf.rebuild|add", Args: "key id item [item ...]", Arity: -5, Keys: filter, Flags: commands.Writes, Run: addToBuild,
			Summary: "Adds items to a build. Returns how many were new.",
		},
		{
			Name: "bf.rebuild|commit", Args: "key id", Arity: 4, Keys: filter, Flags: commands.Writes, Run: commitBuild,
			Summary: "Replaces the filter with the build, in one step.",
		},
		{
			Name: "bf.rebuild|abort", Args: "key id", Arity: 4, Keys: filter, Flags: commands.Writes, Run: abortBuild,
			Summary: "Drops a build, and leaves the filter as it is.",
		},
	}
}

// build returns the rebuild of the filter under key, or nil.
func build(c *commands.Call, key []byte) *bloomstore.Build {
	value, _ := c.DB.Filters().Build(key)
	build, _ := value.(*bloomstore.Build)
	return build
}

// namedBuild returns the build of the command's key and id.
func namedBuild(c *commands.Call) (*bloomstore.Build, error) {
	build := build(c, c.Args[2])
	if id, err := commands.ParseInt(c.Args[3]); err != nil || build == nil || id == bloomstore.DumpBuild || uint64(id) != build.ID {
		return nil, commands.Errorf("ERR no such build: it has ended, was idle for %s, or was cancelled by a BEGIN, a DEL or a flush",
			formatDuration(buildIdleTime.Milliseconds()))
	}
	return build, nil
}

func keepBuild(c *commands.Call, key []byte, build *bloomstore.Build) {
	c.DB.Filters().PutBuild(key, build, c.DB.Now+buildIdleTime.Milliseconds())
}

// roomForBuild makes room for a new build of this size. It returns the bytes that the build
// may take, with those of the one that it cancels.
func roomForBuild(c *commands.Call, key []byte, size int64) (room int64, err error) {
	var freed int64
	if cancelled := build(c, key); cancelled != nil {
		freed = cancelled.Size()
	}
	return c.DB.Store().Room() - int64(len(key)) + freed, c.MakeRoom(size - freed)
}

// replaceFilter stores a filter that was built, and keeps the key's ttl.
func replaceFilter(c *commands.Call, key []byte, filter *bloomstore.Filter, event string) {
	it, _ := c.DB.Get(key)
	c.DB.Put(key, &cachestore.Item{Kind: object.Filter, Object: filter, Deadline: it.Deadline}, event)
}

func beginBuild(c *commands.Call) error {
	key := c.Args[2]
	spec, err := parseSpec(c.Args[3], c.Args[4])
	if err = cmp.Or(err, c.NeedLog()); err != nil {
		return err
	}
	if _, err := c.Filter(key); err != nil {
		return err
	}
	room, err := roomForBuild(c, key, spec.Size())
	if err != nil {
		return err
	}
	filter, err := bloomstore.New(spec, room)
	if err != nil {
		return filterError(err)
	}
	c.Allocated(int(filter.Size()))
	build := &bloomstore.Build{ID: c.DB.NextToken(), Filter: filter}
	keepBuild(c, key, build)
	c.BulkInt(int64(build.ID))
	return nil
}

func addToBuild(c *commands.Call) error {
	build, err := namedBuild(c)
	if err != nil {
		return err
	}
	if err := c.MakeRoom(build.Filter.Growth(c.Args[4:])); err != nil {
		return err
	}
	count := build.Filter.Count()
	_, err = addAll(c, build.Filter, c.Args[4:], nil)
	keepBuild(c, c.Args[2], build)
	c.Int(build.Filter.Count() - count)
	return err
}

func commitBuild(c *commands.Call) error {
	key := c.Args[2]
	build, err := namedBuild(c)
	if err != nil {
		return err
	}
	old, err := c.Filter(key)
	if err != nil {
		return err
	}
	if c.DB.Rules() >= rules.V2 {
		// A build that is refused stays, so that its owner can add to it and try again.
		shows := func(key []byte) bool { return c.Shows(commands.OfKey, key) }
		if err := c.DB.Guards().VetBuild(key, build.Filter, shows); err != nil {
			return err
		}
	}
	c.DB.Filters().DropBuild(key)
	if reason := build.Filter.Incomplete(); reason != bloomstore.Complete {
		return commands.Errorf("ERR the build is dropped, since it lacks items: %v", reason)
	}
	if old != nil && old.Incomplete() != bloomstore.Complete {
		c.Host.Log.Info("a filter is complete again", "filter", string(key), "db", c.DB.Index())
	}
	replaceFilter(c, key, build.Filter, "bf.rebuild")
	c.OK()
	return nil
}

func abortBuild(c *commands.Call) error {
	if _, err := namedBuild(c); err != nil {
		return err
	}
	c.DB.Filters().DropBuild(c.Args[2])
	c.OK()
	return nil
}
