package copier

import (
	"strconv"

	"github.com/corral-cache/corral/cmd/corral/copier/link"
)

// transactionBytes ends a transaction, so that the target's other clients do not wait long.
const transactionBytes = 2 << 20

// write stores small records, and deletes the keys of those that hold nothing. Each changes
// in one step. With created, it reports the keys that were missing; without, it does not
// wait for the replies.
func (s *server) write(db int, records []record, created func(key string)) {
	s.Settle()
	s.use(db)
	start, size := 0, 0
	for i := range records {
		r := &records[i]
		size += 3*len(r.key) + len(r.content.Raw) + len(r.traits.Raw)
		if size >= transactionBytes || i == len(records)-1 {
			s.transact(records[start:i+1], created)
			start, size = i+1, 0
		}
	}
}

func (s *server) transact(records []record, created func(key string)) {
	s.Post("MULTI")
	if created != nil {
		for i := range records {
			s.Post("EXISTS", records[i].key)
		}
	}
	s.replaceAll(records)
	for i := range records {
		if r := &records[i]; r.kind != nil {
			if r.kind != stringKind {
				s.add(r.key, r.kind, r.content)
			}
			s.setAging(r)
		}
	}
	if created == nil {
		s.Post("EXEC")
		s.Flush()
		return
	}
	s.Send("EXEC")
	for i := range s.Array() {
		if i >= len(records) {
			s.Skip()
		} else if s.Int() == 0 && records[i].kind != nil {
			created(records[i].key)
		}
	}
}

// replaceAll stores the strings, and deletes all other keys. A SET with a deadline would be
// one command fewer, but a guard's JITTER would move that deadline.
func (s *server) replaceAll(records []record) {
	s.scratch.Reset()
	for i := range records {
		if r := &records[i]; r.kind != stringKind {
			s.scratch.AddText(r.key)
		}
	}
	if s.scratch.Len > 0 {
		s.PostWith(s.scratch, "UNLINK")
	}
	s.scratch.Reset()
	for i := range records {
		if r := &records[i]; r.kind == stringKind {
			s.scratch.AddText(r.key)
			s.scratch.Join(r.content)
		}
	}
	if s.scratch.Len > 0 {
		s.PostWith(s.scratch, "MSET")
	}
}

// add appends items, in the order in which they were read, to a value.
func (s *server) add(key string, k *kind, items link.Items) {
	if k == sortedKind {
		s.scratch.Reset()
		for member, score := range items.Pairs() {
			s.scratch.Add(score)
			s.scratch.Add(member)
		}
		items = s.scratch
	}
	if items.Len > 0 {
		s.PostWith(items, k.add, key)
	}
}

func (s *server) setAging(r *record) {
	if r.traits.Len > 0 {
		s.PostWith(r.traits, "TRAITS.SET", r.key)
	}
	if r.deadline != 0 {
		s.Post("PEXPIREAT", r.key, strconv.FormatInt(r.deadline, 10))
	}
}
