package faults

import (
	"fmt"
	"math/rand/v2"

	"github.com/corral-cache/corral/tests/faults/model"
)

// Pages are the entries that carry tags. They share those and a prefix, which no other
// key has, so that one command reaches them all.
const pagePrefix = "page"

func newPages() []*entry {
	pages := make([]*entry, 2)
	for i := range pages {
		pages[i] = &entry{key: fmt.Sprint(pagePrefix, i), brief: i%2 == 0, pages: pages}
	}
	return pages
}

func isPage(o object) bool {
	e, ok := o.(*entry)
	return ok && e.pages != nil
}

// tags returns the options that tag a write, if the entry is a page.
func (e *entry) tags(dice *rand.Rand) string {
	if e.pages == nil {
		return ""
	}
	return oneOf(dice, "", " TAG a", " TAG b", " TAG a TAG b", " TAG b TAG c")
}

// purge returns a command that reaches every page.
func purge(dice *rand.Rand) string {
	tags := oneOf(dice, "a", "b", "c", "a c")
	return oneOf(dice, "TAG.DEL "+tags, "TAG.DEL "+tags, "TAG.INVALIDATE "+tags, "TAG.INVALIDATE "+tags, "TAG.FLUSH",
		"PREFIX.DEL "+pagePrefix, "PREFIX.INVALIDATE "+pagePrefix)
}

// share returns what the other pages see of an operation on o, and those pages.
func share(o object, op model.Op) (shared model.Op, others []object) {
	for i, command := range op.Commands {
		if !command.ReachesOthers() {
			continue
		}
		shared.Commands = append(shared.Commands, command)
		if op.Replies != nil {
			shared.Replies = append(shared.Replies, op.Replies[i])
		}
	}
	if shared.Commands == nil {
		return shared, nil
	}
	for _, page := range o.(*entry).pages {
		if page != o {
			others = append(others, page)
		}
	}
	return shared, others
}
