package table

// The string of a tagged item is stored behind its label, inline or in a box alike:
//
//	labelLen:2 label value
//
// The table does not look into a label. It only tells its owner when one comes or goes.
const labelLenSize = 2

// OnRetag makes the table call retag before it stores, replaces or deletes an item that has a
// label. Either label may be empty. The function must not use this table.
func (t *Table) OnRetag(retag func(hash uint64, was, now []byte)) { t.retag = retag }

// LabelBytes adds up the lengths of the labels.
func (t *Table) LabelBytes() int64 { return t.labelBytes }

// joinLabel returns what is stored for a tagged item. It is good until the next call.
func (t *Table) joinLabel(it *Item) []byte {
	joined := append(append(le.AppendUint16(t.joined[:0], uint16(len(it.Label))), it.Label...), it.Value...)
	if len(joined) <= maxInline {
		t.joined = joined
	}
	return joined
}

// splitLabel finishes reading an item whose record has these flags.
func (it *Item) splitLabel(flags Flags) {
	if flags&Tagged != 0 {
		end := labelLenSize + int(le.Uint16(it.Value))
		it.Label, it.Value = it.Value[labelLenSize:end:end], it.Value[end:]
	}
}

// label returns the label of a record, which may be nil.
func (t *Table) label(rec record) []byte {
	if rec == nil || rec.flags()&Tagged == 0 {
		return nil
	}
	return Entry{t, rec}.Item().Label
}
