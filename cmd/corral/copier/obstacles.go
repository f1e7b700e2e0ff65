package copier

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cmd/corral/copier/link"
	"github.com/corral-cache/corral/server/frame"
)

// An obstacle keeps a key from being copied. Its zero value is none.
type obstacle struct{ what, cure string }

var (
	hyperLogLog   = obstacle{"HyperLogLogs", "Corral has no PFADD: count with a set, or keep them on Redis and --exclude them"}
	fieldTTL      = obstacle{"Hashes with a field that has a ttl", "HPERSIST those fields, or make each a key of its own"}
	foreignFilter = obstacle{"Filters of RedisBloom, or of Corral 0.1.0", "load each into Corral with corral bloom load, and --exclude it"}
	ownFilter     = obstacle{"Corral's filters", "only a Corral on rules 2 can load them; build each again from its ids, and --exclude it"}
	hugeElement   = obstacle{"Collections with an element of over 32 MiB", "store such an element as a string of its own"}
	longKey       = obstacle{"Keys of over 32 KiB", "shorten them, for example by hashing"}
	highDatabase  = obstacle{"Keys in a database above 15", "MOVE them to one of Corral's 16"}
	takenName     = obstacle{"Keys whose name the target uses for a value that could not be copied back", "delete or rename those on the target, or --exclude them"}
)

func obstacleOfType(name string) obstacle {
	if name == "stream" {
		return obstacle{"Streams", "Corral has none: keep what uses them, such as BullMQ or RQ, on Redis, and --exclude their keys"}
	}
	return obstacle{fmt.Sprintf("Values of the type %q", name), "Corral has no modules: store them as strings or hashes, or keep them on Redis and --exclude them"}
}

func (o obstacle) exists() bool { return o != obstacle{} }

// cannotName returns what keeps one of the servers from being asked about a key at all.
func (c *copier) cannotName(at place) obstacle {
	switch {
	case !c.source.isCorral && !c.target.isCorral:
	case at.db >= cachestore.Databases:
		return highDatabase
	case len(at.key) > table.MaxKey:
		return longKey
	}
	return obstacle{}
}

// cannotGive returns what keeps another server from storing a part of one of this server's values.
func (s *server) cannotGive(to *server, k *kind, items link.Items) obstacle {
	switch {
	case k == filterKind && !to.hasTraits:
		return ownFilter
	case !to.isCorral:
	case items.Longest > frame.MaxArg:
		return hugeElement
	case k == stringKind && !s.isCorral && isHyperLogLog(items.First()):
		return hyperLogLog
	}
	return obstacle{}
}

// isHyperLogLog looks for Redis's header: four letters, dense or sparse, three zeros and a count.
func isHyperLogLog(value []byte) bool {
	return len(value) >= 16 && (bytes.HasPrefix(value, []byte("HYLL\x00\x00\x00\x00")) || bytes.HasPrefix(value, []byte("HYLL\x01\x00\x00\x00")))
}

// adapt makes a record of the source into what the target should hold. If the key has an
// obstacle, it is noted, and the record is left with only that. The caller must then leave
// the target's key alone: the user may have put it there as the cure.
func (c *copier) adapt(db int, r *record) {
	if o := cmp.Or(r.obstacle, c.source.cannotGive(c.target, r.kind, r.content)); o.exists() {
		c.refuse(o, place{db, r.key})
		*r = record{key: r.key, obstacle: o}
		return
	}
	if r.traits.Len == 0 || c.target.hasTraits {
		return
	}
	// Redis cannot tell a reader that a copy is stale, and might serve it for ever.
	traits := r.traits.Texts()
	staleAt, _ := strconv.ParseInt(traits[1], 10, 64)
	if traits[0] == "COPY" && staleAt < loads.Never {
		r.deadline = min(cmp.Or(r.deadline, staleAt), staleAt)
	}
	r.traits = link.Items{}
	c.sayOnce("The target has no stale windows or tags. Values from FILL and SETLOGICAL expire there when they would turn stale, and lose their tags.")
}

// A tally has the keys that were found with each obstacle.
type tally map[obstacle]*sample

func (t tally) add(o obstacle, at place) {
	if t[o] == nil {
		t[o] = new(sample)
	}
	t[o].add(at)
}

func (t tally) obstacles() []obstacle {
	return slices.SortedFunc(maps.Keys(t), func(a, b obstacle) int { return cmp.Compare(a.what, b.what) })
}

func (c *copier) refuse(o obstacle, at place) {
	c.refused.add(o, at)
	if c.following {
		c.sayOnce(fmt.Sprintf("%s cannot be copied, and the source now has some. The verification will list them, and fail.", o.what))
	}
}

// refusals returns an error that lists the keys which the last pass could not copy, or nil.
func (c *copier) refusals() error {
	if len(c.refused) == 0 {
		return nil
	}
	var list strings.Builder
	for _, o := range c.refused.obstacles() {
		fmt.Fprintf(&list, "  %s: %s\n    Cure: %s.\n", o.what, c.refused[o], o.cure)
	}
	return fmt.Errorf("some keys cannot be copied:\n%sThe rest has been copied, and these are untouched on the target. Apply the cures, or leave these keys behind with --exclude PATTERN, and run again with --replace", &list)
}
