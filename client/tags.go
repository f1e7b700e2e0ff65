package client

import (
	"context"
	"fmt"
	"slices"
)

// maxTag is the length of the longest tag that the server takes.
const maxTag = 1024

func checkTags(tags []string) error {
	for _, tag := range tags {
		if tag == "" || len(tag) > maxTag {
			return fmt.Errorf("corral: a tag has %d bytes; it must have from 1 to %d", len(tag), maxTag)
		}
	}
	return nil
}

// Tags makes a value that this call loads carry the tags, or the marker if there
// is no row. Use [AddTags] for those that only the loader can know.
func Tags(tags ...string) Option {
	return func(p policy) policy {
		p.tags = slices.Concat(p.tags, tags)
		return p
	}
}

// AddTags makes what is being loaded carry the tags, whether or not it has a row.
// ctx is the loader's, or derived from it; with any other, AddTags does nothing.
// In FetchMany the tags go to every key of the load, unless ctx comes from [ForKey].
//
// It does not matter whether a tag is added before or after its row is read. If it
// was deleted or invalidated since the load began, the server refuses the fill.
func AddTags(ctx context.Context, tags ...string) {
	if s := scopeOf(ctx); s.load != nil {
		s.add(basis{tags: mapKeys(tags, s.load.prefix.add)})
	}
}

// ForKey narrows the context of FetchMany's loader to one of its keys. [AddTags],
// and fetches, then pass their tags to that key alone. Given a key that is not
// being loaded, ForKey returns ctx, so that no tag is lost.
func ForKey(ctx context.Context, key string) context.Context {
	l := scopeOf(ctx).load
	if l == nil {
		return ctx
	}
	own := l.own[l.prefix.add(key)]
	if own == nil {
		return ctx
	}
	return scope{l, own}.attach(ctx)
}
