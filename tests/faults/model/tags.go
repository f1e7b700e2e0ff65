package model

import (
	"fmt"
	"slices"
)

// A tagSet has a bit for each tag. In the model a tag's name is one letter, from a to h.
type tagSet uint8

const everyTag = ^tagSet(0)

func tagOf(name string) tagSet { return 1 << (name[0] - 'a') }

// tags returns the tags that a write gives its value, or that a TAG command is about.
func (c Command) tags() (set tagSet) {
	if c[0] == "TAG.FLUSH" {
		return everyTag
	}
	for i := 1; i < len(c); i++ {
		if c[i-1] == "TAG" || c[0] == "TAG.DEL" || c[0] == "TAG.INVALIDATE" {
			set |= tagOf(c[i])
		}
	}
	return set
}

// ReachesOthers reports whether a command acts on keys that it does not name. It then belongs
// in the history of each key that is under its prefix, or that may ever carry its tags.
func (c Command) ReachesOthers() bool {
	return slices.Contains([]string{"TAG.DEL", "TAG.INVALIDATE", "TAG.FLUSH", "PREFIX.DEL", "PREFIX.INVALIDATE"}, c[0])
}

// carried returns the tags of the key's value or marker.
func (e entry) carried() tagSet {
	if e.absentUntil != never {
		return e.markerTags
	}
	return e.value.tags
}

func (e entry) listTags() string {
	names := []string{}
	for letter := 'a'; letter <= 'h'; letter++ {
		if e.carried()&tagOf(string(letter)) != 0 {
			names = append(names, string(letter))
		}
	}
	return fmt.Sprint(names)
}

// deleteTags is DEL if the key carries one of the tags. Otherwise its loads go on, and
// each remembers the tags in case its fill should name one.
func (e *entry) deleteTags(tags tagSet) {
	if e.carried()&tags != 0 {
		e.overwrite(value{})
	}
	e.markGrants(func(g *grant) { g.deleted |= tags })
}

// invalidateTags is the same for INVALIDATE.
func (e *entry) invalidateTags(tags tagSet, now Span) {
	if e.carried()&tags != 0 {
		e.invalidate(now)
	}
	e.markGrants(func(g *grant) { g.invalidated |= tags })
}

func (e *entry) markGrants(mark func(*grant)) {
	e.grants = slices.Clone(e.grants)
	for i := range e.grants {
		mark(&e.grants[i])
	}
}
