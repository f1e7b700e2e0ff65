package pubsub

import (
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
)

const (
	maxPatterns = 10_000
	maxSearches = 1000 // patterns that may read all of a channel's name
	maxPattern  = 1024
	// indexedStart is how much of the plain text at its start a pattern is filed under.
	indexedStart = 64
	// stepsPerEffort is how many of a match's steps cost as much as trying one more pattern.
	stepsPerEffort = 4
)

// Patterns has each pattern that has a subscriber. It files them by how they
// start, so that a message is matched only against those that start as its channel does.
type Patterns struct {
	all      map[string]*pattern
	searches int // of those
	byStart  map[string]map[*pattern]bool
	lengths  [indexedStart + 1]int // how many patterns have a start of each length
}

type pattern struct {
	*commands.Glob
	name, start string
}

// Add adds all the patterns, or none.
func (x *Patterns) Add(names [][]byte) error {
	var added []string
	for _, name := range names {
		if x.all[string(name)] != nil {
			continue
		}
		added = append(added, string(name))
		if err := x.addWithinLimits(string(name)); err != nil {
			for _, name := range added {
				x.Remove(name)
			}
			return err
		}
	}
	return nil
}

func (x *Patterns) addWithinLimits(name string) error {
	if len(name) > maxPattern {
		return fmt.Errorf("ERR a pattern of %d bytes is over the limit of %d", len(name), maxPattern)
	}
	err := x.add(name)
	switch {
	case len(x.all) > maxPatterns:
		return fmt.Errorf("OVERLOADED the node's limit of %d patterns is reached", maxPatterns)
	case x.searches > maxSearches:
		return fmt.Errorf("OVERLOADED the node's limit of %d patterns with text between two stars is reached", maxSearches)
	}
	return err
}

func (x *Patterns) add(name string) error {
	glob, err := commands.CompileGlob([]byte(name))
	if err != nil {
		return err
	}
	if x.all == nil {
		x.all, x.byStart = map[string]*pattern{}, map[string]map[*pattern]bool{}
	}
	if glob.Searches() {
		x.searches++
	}
	p := &pattern{glob, name, glob.Start(indexedStart)}
	if x.byStart[p.start] == nil {
		x.byStart[p.start] = map[*pattern]bool{}
	}
	x.all[name], x.byStart[p.start][p] = p, true
	x.lengths[len(p.start)]++
	return nil
}

// Remove removes a pattern, if it is there.
func (x *Patterns) Remove(name string) {
	p := x.all[name]
	if p == nil {
		return
	}
	if p.Searches() {
		x.searches--
	}
	delete(x.all, name)
	delete(x.byStart[p.start], p)
	if len(x.byStart[p.start]) == 0 {
		delete(x.byStart, p.start)
	}
	x.lengths[len(p.start)]--
}

// Matching yields the patterns that match a channel. It adds one to effort for
// each pattern that it tries, and more for those that search the channel's name.
func (x *Patterns) Matching(channel []byte, effort *atomic.Int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		steps := 0
		defer func() { effort.Add(int64(steps / stepsPerEffort)) }()
		for n, count := range x.lengths[:min(len(channel), indexedStart)+1] {
			if count == 0 {
				continue
			}
			for p := range x.byStart[string(channel[:n])] {
				steps += stepsPerEffort + p.Steps(channel)
				if p.Match(channel) && !yield(p.name) {
					return
				}
			}
		}
	}
}
