package server

import (
	"fmt"
	"iter"

	"github.com/corral-cache/corral/commands"
)

const (
	maxPatterns = 10_000
	maxSearches = 1000 // patterns that may read all of a channel's name
	maxPattern  = 1024
	// indexedStart is how much of the plain text at its start a pattern is filed under.
	indexedStart = 64
)

// A patternIndex has each pattern that has a subscriber. It files them by how they
// start, so that a message is matched only against those that start as its channel does.
type patternIndex struct {
	all      map[string]*pattern
	searches int // of those
	byStart  map[string]set[*pattern]
	lengths  [indexedStart + 1]int // how many patterns have a start of each length
}

type pattern struct {
	*commands.Glob
	name, start string
}

// add adds all the patterns, or none.
func (x *patternIndex) add(names [][]byte) error {
	if x.all == nil {
		x.all, x.byStart = map[string]*pattern{}, map[string]set[*pattern]{}
	}
	var added []string
	for _, name := range names {
		if x.all[string(name)] != nil {
			continue
		}
		if err := x.addOne(name); err != nil {
			for _, name := range added {
				x.remove(name)
			}
			return err
		}
		added = append(added, string(name))
	}
	return nil
}

func (x *patternIndex) addOne(name []byte) error {
	if len(name) > maxPattern {
		return fmt.Errorf("ERR a pattern of %d bytes is over the limit of %d", len(name), maxPattern)
	}
	glob, err := commands.CompileGlob(name)
	switch {
	case err != nil:
		return err
	case len(x.all) == maxPatterns:
		return fmt.Errorf("OVERLOADED the node's limit of %d patterns is reached", maxPatterns)
	case glob.Searches() && x.searches == maxSearches:
		return fmt.Errorf("OVERLOADED the node's limit of %d patterns with text between two stars is reached", maxSearches)
	case glob.Searches():
		x.searches++
	}
	p := &pattern{glob, string(name), glob.Start(indexedStart)}
	x.all[p.name] = p
	join(x.byStart, p.start, p)
	x.lengths[len(p.start)]++
	return nil
}

func (x *patternIndex) remove(name string) {
	p := x.all[name]
	if delete(x.all, name); p.Searches() {
		x.searches--
	}
	leave(x.byStart, p.start, p)
	x.lengths[len(p.start)]--
}

// candidates yields the patterns that may match a channel.
func (x *patternIndex) candidates(channel []byte) iter.Seq[*pattern] {
	return func(yield func(*pattern) bool) {
		for n, count := range x.lengths[:min(len(channel), indexedStart)+1] {
			if count == 0 {
				continue
			}
			for p := range x.byStart[string(channel[:n])] {
				if !yield(p) {
					return
				}
			}
		}
	}
}
