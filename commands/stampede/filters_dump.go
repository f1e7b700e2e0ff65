package stampede

import (
	"cmp"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func dumpCommands() []commands.Command {
	return []commands.Command{
		{
			Name: "bf.scandump", Args: "key iterator", Arity: 3, Keys: commands.OneKey, Flags: commands.Reads, Run: dumpFilter,
			Summary: "Returns the next iterator and a chunk of a filter, in Corral's own format. The iterator starts and ends at 0.",
		},
		{
			Name: "bf.loadchunk", Args: "key iterator data", Arity: 4, Keys: commands.OneKey, Flags: commands.Writes, Run: loadChunk,
			Summary: "Loads a reply of Corral's BF.SCANDUMP. With the last chunk, the filter replaces the key's.",
		},
	}
}

func dumpFilter(c *commands.Call) error {
	if err := c.Require(rules.V2, "BF.SCANDUMP"); err != nil {
		return err
	}
	start, err := commands.ParseInt(c.Args[2])
	if err != nil {
		return err
	}
	filter, err := c.Filter(c.Args[1])
	if filter == nil {
		return cmp.Or[error](err, errNoFilter)
	}
	chunk, end := filter.Dump(start, bloomstore.DumpWords, doubtOfFeed(c, c.Args[1]))
	if end == filter.Words() {
		c.Allocated(int(filter.Size())) // the price of the digest
	}
	c.Array(2)
	c.Int(end)
	c.Bulk(chunk)
	return nil
}

func loadChunk(c *commands.Call) error {
	if err := c.Require(rules.V2, "BF.LOADCHUNK"); err != nil {
		return err
	}
	key := c.Args[1]
	chunk, err := bloomstore.ParseChunk(c.Args[3])
	if err != nil {
		return filterError(err)
	}
	if end, err := commands.ParseInt(c.Args[2]); err != nil || end != chunk.End() {
		return commands.Error("ERR the iterator is not the one that BF.SCANDUMP returned with this chunk")
	}
	if _, err := c.Filter(key); err != nil {
		return err
	}
	loading, err := buildFor(c, key, &chunk)
	if err != nil {
		return err
	}
	if chunk.IsFirst() || chunk.IsLast() {
		c.Allocated(int(loading.Filter.Size()))
	}
	err = loading.Filter.Load(&chunk)
	c.OK()
	if err == nil && !chunk.IsLast() {
		keepBuild(c, key, loading)
		return nil
	}
	c.DB.Filters().DropBuild(key)
	if err == nil {
		loading.Filter.MarkIncomplete(doubtOfFeed(c, key))
		replaceFilter(c, key, loading.Filter, "bf.loadchunk")
		warnIfIncomplete(c.Host.Log, &c.DB, key, loading.Filter)
	}
	return filterError(err)
}

// doubtOfFeed makes a dump incomplete if it comes from or goes to a filter that a feed keeps.
// No feed follows the dump, and a feed does not repeat the ids that a dump lacks.
func doubtOfFeed(c *commands.Call, key []byte) bloomstore.Reason {
	if c.DB.Feeds().Of(key) != nil {
		return bloomstore.Unfed
	}
	return bloomstore.Complete
}

// buildFor returns the build that a chunk goes into. A first chunk starts a new one.
func buildFor(c *commands.Call, key []byte, chunk *bloomstore.Chunk) (*bloomstore.Build, error) {
	if chunk.IsFirst() {
		room, err := roomForBuild(c, key, chunk.FilterSize())
		if err != nil {
			return nil, err
		}
		filter, err := chunk.NewFilter(room)
		return &bloomstore.Build{ID: bloomstore.DumpBuild, Filter: filter}, filterError(err)
	}
	if running := build(c, key); running != nil && running.ID == bloomstore.DumpBuild {
		return running, nil
	}
	return nil, filterError(bloomstore.ErrNotBegun)
}
