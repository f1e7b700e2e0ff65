package commands

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
)

// filterError makes a reply of one of bloomstore's errors.
func filterError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bloomstore.ErrNoMemory):
		return errOOM
	}
	return errorf("ERR %v", err)
}

// parseSpec reads an error rate and a capacity. It judges the rate first, which
// is the helpful error where the two were swapped.
func parseSpec(rate, capacity []byte) (spec bloomstore.Spec, err error) {
	spec = bloomstore.DefaultSpec()
	if spec.ErrorRate, err = strconv.ParseFloat(string(rate), 64); err != nil {
		return spec, Error("ERR bad error rate")
	}
	if err := spec.Validate(); err != nil {
		return spec, filterError(err)
	}
	if spec.Capacity, err = ParseInt(capacity); err != nil {
		return spec, Error("ERR bad capacity")
	}
	return spec, filterError(spec.Validate())
}

func parseReserve(args [][]byte) (bloomstore.Spec, error) {
	spec, err := parseSpec(args[2], args[3])
	if err != nil {
		return spec, err
	}
	var fixed, expands bool
	for o := options(args[4:]); len(o) > 0; {
		switch {
		case o.take("nonscaling", 0):
			fixed = true
		case o.take("expansion", 1):
			if spec.Expansion, err = ParseInt(o.next()); err != nil {
				return spec, Error("ERR bad expansion")
			}
			expands = spec.Expansion != 0
		case o.take("expansion", 0):
			return spec, Error("ERR no expansion")
		default:
			return spec, ErrSyntax
		}
	}
	if fixed && expands {
		return spec, Error("Nonscaling filters cannot expand")
	}
	if fixed {
		spec.Expansion = 0
	}
	return spec, filterError(spec.Validate())
}

func reserveFilter(c *Call) error {
	spec, err := parseReserve(c.Args)
	if err = cmp.Or(err, c.needLog()); err != nil {
		return err
	}
	if filter, err := c.filter(c.Args[1]); filter != nil || err != nil {
		return cmp.Or[error](err, Error("ERR item exists"))
	}
	c.OK()
	return c.createFilter(c.Args[1], spec, bloomstore.Complete, "bf.reserve")
}

// createFilter stores a new filter. One that a guard or a rebuild is waiting for
// must not gate while it is empty.
func (c *Call) createFilter(key []byte, spec bloomstore.Spec, state bloomstore.Reason, event string) error {
	filter, err := bloomstore.New(spec, c.db.Room()-int64(len(key)))
	if err != nil {
		return filterError(err)
	}
	c.allocated(int(filter.Size()))
	filter.MarkIncomplete(state)
	if c.build(key) != nil || c.db.GuardNames(key) {
		filter.MarkIncomplete(bloomstore.Unloaded)
	}
	c.db.Put(key, &cachestore.Item{Kind: object.Filter, Object: filter}, event)
	warnIfIncomplete(c.Host.Log, &c.db, key, filter)
	return nil
}

// An insertion is an add of any of the three forms.
type insertion struct {
	spec     bloomstore.Spec // of the filter, if there is none yet
	noCreate bool
	items    [][]byte
	single   bool // the reply is not an array
}

func addItem(c *Call) error {
	return c.insert(insertion{spec: bloomstore.DefaultSpec(), items: c.Args[2:], single: true})
}

func addItems(c *Call) error {
	return c.insert(insertion{spec: bloomstore.DefaultSpec(), items: c.Args[2:]})
}

func insertItems(c *Call) error {
	in, err := parseInsert(c)
	if err = cmp.Or(err, c.needLog()); err != nil {
		return err
	}
	return c.insert(in)
}

func parseInsert(c *Call) (in insertion, err error) {
	spec, fixed, o := bloomstore.DefaultSpec(), false, options(c.Args[2:])
	for !o.take("items", 1) {
		switch {
		case o.take("nocreate", 0):
			in.noCreate = true
		case o.take("nonscaling", 0):
			fixed = true
		case o.take("error", 1):
			spec.ErrorRate, err = strconv.ParseFloat(string(o.next()), 64)
			if err != nil || errors.Is(spec.Validate(), bloomstore.ErrErrorRate) {
				return in, Error("Bad error rate")
			}
		case o.take("capacity", 1):
			if spec.Capacity, err = ParseInt(o.next()); err != nil || errors.Is(spec.Validate(), bloomstore.ErrCapacity) {
				return in, Error("Bad capacity")
			}
		case o.take("expansion", 1):
			if spec.Expansion, err = ParseInt(o.next()); err != nil || errors.Is(spec.Validate(), bloomstore.ErrExpansion) {
				return in, Error("Bad expansion")
			}
		case len(o) <= 1:
			return in, c.Cmd.ErrArity()
		default:
			return in, Error("Unknown argument received")
		}
	}
	if fixed {
		spec.Expansion = 0
	}
	in.spec, in.items = spec, o
	return in, filterError(spec.Validate())
}

func (c *Call) insert(in insertion) error {
	key := c.Args[1]
	// The rebuild comes first: it needs the items even if the filter refuses them.
	// A refusal of its own is reported by its COMMIT.
	if build := c.build(key); build != nil {
		_, _ = c.addAll(build.Filter, in.items, nil)
		c.db.PutBuild(key, build, 0)
	}
	filter, err := c.filterToAddTo(key, in)
	if err != nil {
		return err
	}
	count, state := filter.Count(), filter.Incomplete()
	fresh, refusal := c.addAll(filter, in.items, make([]bool, 0, 64))
	if filter.Count() != count || filter.Incomplete() != state {
		c.db.Edited(key, c.Cmd.Name)
	}
	if state == bloomstore.Complete {
		warnIfIncomplete(c.Host.Log, &c.db, key, filter)
	}
	return c.replyToAdd(in, fresh, refusal)
}

func (c *Call) filterToAddTo(key []byte, in insertion) (*bloomstore.Filter, error) {
	if _, held := c.db.Edit(key); !held {
		if in.noCreate {
			return nil, errNoFilter
		}
		state := bloomstore.Complete
		if c.db.Retired(key) {
			state = bloomstore.Recreated
		}
		if err := c.createFilter(key, in.spec, state, c.Cmd.Name); err != nil {
			return nil, err
		}
	}
	return c.filter(key)
}

// addAll adds items until one is refused, and appends to fresh whether each was new.
func (c *Call) addAll(filter *bloomstore.Filter, items [][]byte, fresh []bool) ([]bool, error) {
	counted := filter.Size() // the store hears of growth only afterwards
	defer func() { c.allocated(int(filter.Size() - counted)) }()
	for _, item := range items {
		var room int64
		if filter.Count() == filter.Capacity() {
			room = c.db.Room() - (filter.Size() - counted)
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
func (c *Call) replyToAdd(in insertion, fresh []bool, refusal error) error {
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
