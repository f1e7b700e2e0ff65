package table

import "iter"

// Flagged yields the entries that have a flag, in the order of memory. It reads the whole
// table, which must not change meanwhile.
func (t *Table) Flagged(flag Flags) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, p := range t.arena.pages {
			if p == nil {
				continue
			}
			for rec := range t.arena.between(p, 0, pageSize) {
				if rec.flags()&flag != 0 && !yield(Entry{t, rec}) {
					return
				}
			}
		}
	}
}
