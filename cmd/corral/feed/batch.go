package feed

import (
	"maps"
	"slices"

	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	// batchBytes bounds a batch, which thus holds a few thousand names.
	batchBytes = 512 << 10
	// nameOverhead is the memory of a name in a batch, beside its text.
	nameOverhead = 64
	// namesPerCommand keeps each command short, since it runs under the server's write lock.
	namesPerCommand = 500
)

// names holds sets of keys or items, by the command or the filter that they are for.
type names map[string]map[string]struct{}

// each visits the sets, in pieces that fit a command.
func (n names) each(visit func(target string, chunk []string)) {
	for _, target := range slices.Sorted(maps.Keys(n)) {
		for chunk := range slices.Chunk(slices.Collect(maps.Keys(n[target])), namesPerCommand) {
			visit(target, chunk)
		}
	}
}

// A batch is what must be done for a run of events, with each name in it once.
type batch struct {
	commits  []source.Commit
	items    names
	removals names
	cleared  []*mapping.Table
	replaced []*mapping.Table // these are also among the cleared
	// reached is the last event of that kind, or nil.
	reached *source.Event
	bytes   int
}

func newBatch() *batch { return &batch{items: names{}, removals: names{}} }

func (b *batch) add(e source.Event) {
	if e.Commit != (source.Commit{}) && (len(b.commits) == 0 || b.commits[len(b.commits)-1] != e.Commit) {
		b.commits = append(b.commits, e.Commit)
	}
	b.bytes += 16 // so that a batch also ends if it keeps getting the same names
	switch e.Kind {
	case source.Changed:
		b.addChange(e.Table, e.Old, e.New)
	case source.Replaced:
		b.replaced = appendOnce(b.replaced, e.Table)
		b.cleared = appendOnce(b.cleared, e.Table)
	case source.Emptied:
		b.cleared = appendOnce(b.cleared, e.Table)
	case source.Reached:
		b.reached = new(e)
	}
}

func appendOnce(tables []*mapping.Table, table *mapping.Table) []*mapping.Table {
	if slices.Contains(tables, table) {
		return tables
	}
	return append(tables, table)
}

func (b *batch) addChange(t *mapping.Table, before, after mapping.Row) {
	if before != nil {
		b.remove(t, before)
	}
	if after == nil || before != nil && slices.Equal(before, after) {
		return
	}
	b.remove(t, after)
	for _, filter := range t.Filters {
		b.addItem(filter, after)
	}
}

// addItem notes a row's item, and reports whether it has one that a key could end in.
func (b *batch) addItem(filter mapping.Filter, row mapping.Row) bool {
	item, ok := filter.Item.Spell(row)
	if !ok || len(item) > table.MaxKey {
		return false
	}
	b.note(b.items, filter.Name, item)
	return true
}

// remove notes a row's keys and tags. It leaves out those that Corral would refuse, since
// nothing can be cached under them.
func (b *batch) remove(t *mapping.Table, row mapping.Row) {
	forKeys, forTags := "DEL", "TAG.DEL"
	if t.Stale {
		forKeys, forTags = "INVALIDATE", "TAG.INVALIDATE"
	}
	for _, template := range t.Keys {
		if key, ok := template.Spell(row); ok && len(key) <= table.MaxKey {
			b.note(b.removals, forKeys, key)
		}
	}
	for _, template := range t.Tags {
		if tag, ok := template.Spell(row); ok && tag != "" && len(tag) <= tags.MaxName {
			b.note(b.removals, forTags, tag)
		}
	}
}

func (b *batch) note(in names, target, name string) {
	if in[target] == nil {
		in[target] = map[string]struct{}{}
	}
	before := len(in[target])
	in[target][name] = struct{}{}
	if len(in[target]) > before {
		b.bytes += len(name) + nameOverhead
	}
}

func (b *batch) full() bool { return b.bytes >= batchBytes }

// additions are the commands that keep the filters from hiding the batch's rows.
func (b *batch) additions() (commands []command) {
	b.items.each(func(filter string, items []string) {
		commands = append(commands, withWords(command{"BF.MADD", filter}, items))
	})
	return commands
}

// invalidations are the commands that drop what was cached of the batch's rows. Keys come
// before tags, so that a page is not built again from a part that is yet to be dropped.
func (b *batch) invalidations(catalog *source.Catalog) (commands []command) {
	for _, t := range b.cleared {
		commands = append(commands, clearings(t, catalog.Tables[t].Kinds)...)
	}
	b.removals.each(func(verb string, names []string) {
		commands = append(commands, withWords(command{verb}, names))
	})
	if slices.ContainsFunc(b.cleared, func(t *mapping.Table) bool { return len(t.Tags) > 0 }) {
		commands = append(commands, command{"TAG.FLUSH"})
	}
	return commands
}

// clearings are the commands that drop every key of a table.
func clearings(t *mapping.Table, kinds []mapping.Kind) (commands []command) {
	var options []string
	if t.Stale {
		options = []string{"STALE"}
	}
	for _, template := range t.Keys {
		p := template.Pattern(kinds)
		commands = append(commands, withWords(command{"FEED.CLEAR", p.Prefix, p.Sure}, options))
		if p.Wide != p.Sure {
			commands = append(commands, withWords(command{"FEED.CLEAR", p.Prefix, p.Wide, "COPIES"}, options))
		}
	}
	return commands
}
