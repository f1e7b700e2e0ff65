package copier

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/commands"
)

// A pass goes over every key of the source, and does something with each batch.
type pass struct {
	doing string
	batch func(db int, keys []string)
	// extras says that it is also given the keys which only the target holds.
	extras bool
	// writes says that changes are copied in between, if they are followed.
	writes bool
}

// batches yields the keys that are to be copied, a batch at a time.
func (c *copier) batches(db int, keys []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		rest := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			return c.excludes(key) || c.cannotName(place{db, key}).exists()
		})
		for len(rest) > 0 && c.failure() == nil {
			n := min(len(rest), c.batchSize)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (c *copier) excludes(key string) bool {
	return key == stagingKey || slices.ContainsFunc(c.Exclude, func(g *commands.Glob) bool { return g.Match([]byte(key)) })
}

// resize keeps a batch to a few megabytes, going by the one that has just been read.
func (c *copier) resize() {
	switch held := c.source.Held(); {
	case held > 8<<20:
		c.batchSize = max(c.batchSize/4, 1)
	case held < 2<<20 && len(c.source.records) == c.batchSize:
		c.batchSize = min(c.batchSize*2, maxBatch)
	}
}

// run returns how many keys the source has listed.
func (c *copier) run(p pass) (keys int64, err error) {
	clear(c.refused)
	clear(c.spared)
	c.source.countKeys()
	total := c.source.keyCount()
	for _, db := range c.databases() {
		for listed := range c.source.scan(db) {
			c.noteBadNames(db, listed, c.refuse)
			for batch := range c.batches(db, listed) {
				p.batch(db, batch)
				keys += int64(len(batch))
			}
			if err := c.between(p); err != nil {
				return 0, err
			}
			if time.Since(c.spoke) > progressInterval {
				c.say("%s: %s of about %s", p.doing, humanize.Comma(keys), keysText(total))
			}
		}
	}
	if p.extras {
		return keys, c.runOnExtras(p)
	}
	c.target.Settle()
	return keys, c.failure()
}

func (c *copier) runOnExtras(p pass) error {
	c.target.countKeys()
	for _, db := range slices.Sorted(maps.Keys(c.target.databases)) {
		for listed := range c.target.scan(db) {
			c.noteBadNames(db, listed, c.spared.add)
			for batch := range c.batches(db, listed) {
				if !c.source.holdsAll(db, batch) {
					p.batch(db, batch)
				}
			}
			if err := c.between(p); err != nil {
				return err
			}
		}
	}
	c.target.Settle()
	return c.failure()
}

func (c *copier) noteBadNames(db int, keys []string, note func(obstacle, place)) {
	for _, key := range keys {
		if o := c.cannotName(place{db, key}); o.exists() && !c.excludes(key) {
			note(o, place{db, key})
		}
	}
}

// between comes after each part of a pass.
func (c *copier) between(p pass) error {
	switch {
	case c.failure() != nil:
		return c.failure()
	case c.stop.Err() != nil && !c.following:
		return errInterrupted
	case p.writes && c.Follow && time.Since(c.caughtUp) > passSlice:
		return c.catchUp()
	}
	return nil
}

// databases returns those that either server has had keys in.
func (c *copier) databases() []int {
	for _, s := range []*server{c.source, c.target} {
		for db := range s.databases {
			c.inUse[db] = struct{}{}
		}
	}
	return slices.Sorted(maps.Keys(c.inUse))
}

// copySmall copies the keys that fit in a batch, and returns the others.
func (c *copier) copySmall(db int, keys []string, created func(key string)) (large []place) {
	records := c.source.read(db, keys)
	if c.source.Err() != nil {
		return nil
	}
	c.resize()
	small := records[:0]
	for _, r := range records {
		c.adapt(db, &r)
		if r.large {
			large = append(large, place{db, r.key})
		} else if !r.obstacle.exists() {
			small = append(small, r)
		}
	}
	c.target.write(db, small, created)
	return large
}

func (c *copier) copyBatch(db int, keys []string) {
	for _, key := range keys {
		c.noteCreated(key)
	}
	for _, at := range c.copySmall(db, keys, nil) {
		c.copyLarge(at)
	}
}

// level makes the target equal to the source: the first time by copying every key, if the
// target is empty, and otherwise by copying those that differ.
func (c *copier) level() error {
	began := time.Now()
	var changed int64
	p := pass{doing: "Comparing", extras: true, writes: true, batch: func(db int, keys []string) {
		differing := c.differing(db, keys)
		changed += int64(len(differing))
		for batch := range c.batches(db, differing) {
			c.copyBatch(db, batch)
		}
	}}
	if c.targetIsEmpty {
		p = pass{doing: "Copying", writes: true, batch: c.copyBatch}
		c.targetIsEmpty = false
	}
	c.needsPass, c.inPass = false, true
	keys, err := c.run(p)
	c.inPass = false
	switch {
	case err != nil:
	case p.extras:
		c.say("Compared %s in %s, and brought %s up to date.", keysText(keys), since(began), humanize.Comma(changed))
	default:
		c.say("Copied %s in %s.", keysText(keys), since(began))
	}
	return err
}

func (c *copier) differing(db int, keys []string) (differing []string) {
	for _, found := range c.compare(db, keys) {
		if !found.equal {
			differing = append(differing, found.key)
		}
	}
	return differing
}

// verify compares every key, and changes nothing: by now the application may have moved.
func (c *copier) verify() error {
	began := time.Now()
	var differences sample
	check := func(db int, keys []string) {
		for _, key := range c.differing(db, keys) {
			differences.add(place{db, key})
		}
	}
	keys, err := c.run(pass{doing: "Verifying", batch: check, extras: true})
	if err == nil && c.Follow {
		// A key may have changed after it was compared.
		c.inEachDatabase(c.takeChanges(), check)
		err = c.failure()
	}
	if err != nil {
		return err
	}
	c.listSpared()
	switch {
	case len(c.refused) > 0:
		return c.refusals()
	case differences.count > 0:
		return fmt.Errorf("the servers differ in %s. Something still writes to one of them, or the target evicts. "+
			"Run again with --replace --follow, and stop the writers before the copier", &differences)
	case c.needsPass:
		return errors.New("the source was flushed or swapped during the verification. Stop its writers, and run again with --replace")
	}
	c.say("Verified %s in %s: the servers hold the same contents and deadlines.", keysText(keys), since(began))
	return nil
}

func since(began time.Time) time.Duration { return time.Since(began).Round(time.Millisecond) }
