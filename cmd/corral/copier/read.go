package copier

import (
	"math"
	"strconv"

	"github.com/corral-cache/corral/cmd/corral/copier/link"
)

// Keys are read in batches, and of each only a first page. One that has more is large, and
// is read again by itself.
const (
	maxBatch      = 1000
	maxBatchBytes = 32 << 20
	smallString   = 256 << 10
	smallElements = 500
	smallBytes    = 1 << 20

	anySize = math.MaxInt
)

// A record is what a key holds.
type record struct {
	key      string
	kind     *kind // nil if it holds nothing, or nothing that can be read
	deadline int64 // in Unix milliseconds, or 0
	content  link.Items
	traits   link.Items
	// large says that the content is not here. After a walk, sum is its digest.
	large bool
	sum   uint64

	obstacle obstacle
}

// read returns a record for each key, which is good until the server is next used.
//
// It uses no transaction, so a key may change between its commands. Its content is still
// one that it has had, and a change is followed by a push, or is found by the verification.
func (s *server) read(db int, keys []string) []record {
	s.use(db)
	s.Release()
	s.records = s.records[:0]
	for _, key := range keys {
		s.Send("TYPE", key)
	}
	for _, key := range keys {
		s.records = append(s.records, s.readType(key))
	}
	now := s.timeForTTLs()
	for i := range s.records {
		if r := &s.records[i]; r.kind != nil {
			s.askSmall(r)
		}
	}
	for i := range s.records {
		if r := &s.records[i]; r.kind != nil {
			s.readSmall(r, now)
		}
	}
	s.confirmEmptyStrings()
	if s.databases[db].hasFieldTTLs {
		s.findFieldTTLs(s.records)
	}
	return s.records
}

func (s *server) readType(key string) record {
	name := s.Word()
	r := record{key: key, kind: kinds[string(name)]}
	switch {
	case r.kind == filterKind && !s.hasTraits:
		r.kind, r.obstacle = nil, foreignFilter
	case r.kind == nil && string(name) != "none":
		r.obstacle = obstacleOfType(string(name))
	}
	return r
}

func firstPage(k *kind) page {
	if k == stringKind {
		return page{count: smallString}
	}
	return page{count: smallElements}
}

func (s *server) askSmall(r *record) {
	if r.kind != filterKind {
		r.kind.ask(s.Conn, r.key, firstPage(r.kind))
	}
	s.askAging(r)
}

func (s *server) readSmall(r *record, now int64) {
	p := firstPage(r.kind)
	limit := min(smallBytes, max(maxBatchBytes-s.Held(), 0))
	r.large = r.kind == filterKind || !r.kind.receive(s.Conn, &p, limit) || !p.last || p.items.Dropped
	r.content = p.items
	if !s.readAging(r, now) || !r.large && r.content.Len == 0 {
		*r = record{key: r.key}
	}
}

// timeForTTLs returns the server's time, if that is needed to make a deadline of a ttl.
func (s *server) timeForTTLs() int64 {
	if s.hasDeadlines {
		return 0
	}
	s.Send("TIME")
	return s.readTime()
}

func (s *server) askAging(r *record) {
	if s.hasDeadlines {
		s.Send("PEXPIRETIME", r.key)
	} else {
		s.Send("PTTL", r.key)
	}
	if s.hasTraits && r.kind == stringKind {
		s.Send("TRAITS.GET", r.key)
	}
}

// readAging reads the replies to askAging, and reports whether the key still exists.
func (s *server) readAging(r *record, now int64) bool {
	const missing = -2
	n := s.Int()
	if n >= 0 {
		r.deadline = now + n
	}
	if s.hasTraits && r.kind == stringKind {
		r.traits = s.Items(s.Array(), anySize)
	}
	return n != missing
}

// confirmEmptyStrings reads again what GETRANGE found empty, as it also finds a missing key.
func (s *server) confirmEmptyStrings() {
	var empty []*record
	for i := range s.records {
		if r := &s.records[i]; r.kind == stringKind && !r.large && r.content.Size == 0 {
			empty = append(empty, r)
			s.Send("MGET", r.key)
		}
	}
	for _, r := range empty {
		r.content = s.Items(s.Array(), 0)
		r.large = r.content.Len == 0 || r.content.Dropped
	}
}

// findFieldTTLs marks the hashes whose content has a field with a ttl.
func (s *server) findFieldTTLs(records []record) {
	var hashes []*record
	for i := range records {
		if r := &records[i]; r.kind == hashKind && len(r.content.Raw) > 0 {
			hashes = append(hashes, r)
			s.scratch.Reset()
			for field := range r.content.Pairs() {
				s.scratch.Add(field)
			}
			s.SendWith(s.scratch, "HPTTL", r.key, "FIELDS", strconv.Itoa(s.scratch.Len))
		}
	}
	for _, r := range hashes {
		if hasChangedType(s.Conn) {
			r.large = true
			continue
		}
		for n := s.Array(); n > 0 && s.Err() == nil; n-- {
			if s.Int() >= 0 {
				r.obstacle = fieldTTL
			}
		}
	}
}
