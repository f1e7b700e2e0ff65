package stampede

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
)

// filterError makes a reply of one of bloomstore's errors.
func filterError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bloomstore.ErrNoMemory):
		return commands.ErrOOM
	}
	return commands.Errorf("ERR %v", err)
}

// parseSpec reads an error rate and a capacity. It judges the rate first, which
// is the helpful error where the two were swapped.
func parseSpec(rate, capacity []byte) (spec bloomstore.Spec, err error) {
	spec = bloomstore.DefaultSpec()
	spec.ErrorRate, err = strconv.ParseFloat(string(rate), 64)
	if err != nil {
		return spec, commands.Error("ERR bad error rate")
	}
	if err := spec.Validate(); err != nil {
		return spec, filterError(err)
	}
	spec.Capacity, err = commands.ParseInt(capacity)
	if err != nil {
		return spec, commands.Error("ERR bad capacity")
	}
	return spec, filterError(spec.Validate())
}

func parseReserve(args [][]byte) (bloomstore.Spec, error) {
	spec, err := parseSpec(args[2], args[3])
	if err != nil {
		return spec, err
	}
	var fixed, expands bool
	for o := commands.Options(args[4:]); len(o) > 0; {
		switch {
		case o.Take("nonscaling", 0):
			fixed = true
		case o.Take("expansion", 1):
			spec.Expansion, err = commands.ParseInt(o.Next())
			if err != nil {
				return spec, commands.Error("ERR bad expansion")
			}
			expands = spec.Expansion != 0
		case o.Take("expansion", 0):
			return spec, commands.Error("ERR no expansion")
		default:
			return spec, commands.ErrSyntax
		}
	}
	if fixed && expands {
		return spec, commands.Error("Nonscaling filters cannot expand")
	}
	if fixed {
		spec.Expansion = 0
	}
	return spec, filterError(spec.Validate())
}

func reserveFilter(c *commands.Call) error {
	spec, err := parseReserve(c.Args)
	if err = cmp.Or(err, c.NeedLog()); err != nil {
		return err
	}
	if filter, err := c.Filter(c.Args[1]); filter != nil || err != nil {
		return cmp.Or[error](err, commands.Error("ERR item exists"))
	}
	c.OK()
	return createFilter(c, c.Args[1], spec, bloomstore.Complete, "bf.reserve")
}

// createFilter stores a new filter. One that a guard, a rebuild or a feed is waiting for
// starts incomplete, or it would rule out every key while it is empty.
func createFilter(c *commands.Call, key []byte, spec bloomstore.Spec, state bloomstore.Reason, event string) error {
	if err := c.MakeRoom(spec.Size()); err != nil {
		return err
	}
	filter, err := bloomstore.New(spec, c.DB.Store().Room()-int64(len(key)))
	if err != nil {
		return filterError(err)
	}
	c.Allocated(int(filter.Size()))
	filter.MarkIncomplete(state)
	if build(c, key) != nil || c.DB.Guards().UseFilter(key) {
		filter.MarkIncomplete(bloomstore.Unloaded)
	}
	if c.DB.Feeds().Of(key) != nil {
		filter.MarkIncomplete(bloomstore.Unfed)
	}
	c.DB.Put(key, &cachestore.Item{Kind: object.Filter, Object: filter}, event)
	warnIfIncomplete(c.Host.Log, &c.DB, key, filter)
	return nil
}

// An insertion is an add of any of the three forms.
type insertion struct {
	spec     bloomstore.Spec // of the filter, if there is none yet
	noCreate bool
	items    [][]byte
	single   bool // the reply is not an array
}

func addItem(c *commands.Call) error {
	return insert(c, insertion{spec: bloomstore.DefaultSpec(), items: c.Args[2:], single: true})
}

func addItems(c *commands.Call) error {
	return insert(c, insertion{spec: bloomstore.DefaultSpec(), items: c.Args[2:]})
}

func insertItems(c *commands.Call) error {
	in, err := parseInsert(c)
	if err = cmp.Or(err, c.NeedLog()); err != nil {
		return err
	}
	return insert(c, in)
}

func parseInsert(c *commands.Call) (in insertion, err error) {
	spec, fixed, o := bloomstore.DefaultSpec(), false, commands.Options(c.Args[2:])
	for !o.Take("items", 1) {
		switch {
		case o.Take("nocreate", 0):
			in.noCreate = true
		case o.Take("nonscaling", 0):
			fixed = true
		case o.Take("error", 1):
			spec.ErrorRate, err = strconv.ParseFloat(string(o.Next()), 64)
			if err != nil || errors.Is(spec.Validate(), bloomstore.ErrErrorRate) {
				return in, commands.Error("Bad error rate")
			}
		case o.Take("capacity", 1):
			spec.Capacity, err = commands.ParseInt(o.Next())
			if err != nil || errors.Is(spec.Validate(), bloomstore.ErrCapacity) {
				return in, commands.Error("Bad capacity")
			}
		case o.Take("expansion", 1):
			spec.Expansion, err = commands.ParseInt(o.Next())
			if err != nil || errors.Is(spec.Validate(), bloomstore.ErrExpansion) {
				return in, commands.Error("Bad expansion")
			}
		case len(o) <= 1:
			return in, c.Cmd.ErrArity()
		default:
			return in, commands.Error("Unknown argument received")
		}
	}
	if fixed {
		spec.Expansion = 0
	}
	in.spec, in.items = spec, o
	return in, filterError(spec.Validate())
}

func insert(c *commands.Call, in insertion) error {
	key := c.Args[1]
	// The rebuild comes first: it needs the items even if the filter refuses them.
	// A refusal of its own is reported by its COMMIT. If the command has to wait for room
	// after that and runs again, the rebuild finds that it has the items.
	if build := build(c, key); build != nil {
		if err := c.MakeRoom(build.Filter.Growth(in.items)); err != nil {
			return err
		}
		_, _ = addAll(c, build.Filter, in.items, nil)
		c.DB.Filters().PutBuild(key, build, 0)
	}
	filter, err := filterToAddTo(c, key, in)
	if err != nil {
		return err
	}
	if err := c.MakeRoom(filter.Growth(in.items)); err != nil {
		return err
	}
	count, state := filter.Count(), filter.Incomplete()
	fresh, refusal := addAll(c, filter, in.items, make([]bool, 0, 64))
	if filter.Count() != count || filter.Incomplete() != state {
		c.DB.Edited(key, c.Cmd.Name)
	}
	if state == bloomstore.Complete {
		warnIfIncomplete(c.Host.Log, &c.DB, key, filter)
	}
	return replyToAdd(c, in, fresh, refusal)
}

func filterToAddTo(c *commands.Call, key []byte, in insertion) (*bloomstore.Filter, error) {
	held := c.DB.Filters().Edit(key)
	if !held {
		if in.noCreate {
			return nil, errNoFilter
		}
		state := bloomstore.Complete
		if c.DB.Filters().Retired(key) {
			state = bloomstore.Recreated
		}
		if err := createFilter(c, key, in.spec, state, c.Cmd.Name); err != nil {
			return nil, err
		}
	}
	return c.Filter(key)
}

// addAll adds items until one is refused, and appends to fresh whether each was new.
func addAll(c *commands.Call, filter *bloomstore.Filter, items [][]byte, fresh []bool) ([]bool, error) {
	counted := filter.Size() // the store hears of growth only afterwards
	defer func() { c.Allocated(int(filter.Size() - counted)) }()
	for _, item := range items {
		var room int64
		if filter.Count() == filter.Capacity() {
			room = c.DB.Store().Room() - (filter.Size() - counted)
		}
		added, err := filter.Add(item, room)
		if err != nil {
			return fresh, filterError(err)
		}
		fresh = append(fresh, added)
	}
	return fresh, nil
}

// replyToAdd ends an array at a refusal, as RedisBloom does.
func replyToAdd(c *commands.Call, in insertion, fresh []bool, refusal error) error {
	switch {
	case in.single && refusal != nil:
		return refusal
	case refusal != nil:
		c.Array(len(fresh) + 1)
	case !in.single:
		c.Array(len(fresh))
	}
	for _, added := range fresh {
		c.Bool(added)
	}
	if refusal != nil {
		c.Fail(refusal)
	}
	return nil
}
