package copier

import (
	"cmp"
	"strconv"
)

// stagingKey is where a large value is put together on the target, before it gets its own key.
const stagingKey = "corral-copy:staging"

const (
	pageBytes    = 4 << 20
	maxPageBytes = 60 << 20 // just under Corral's limit on a command
	maxPageCount = 50_000
	sampleCount  = 8
)

// walk reads a key of any size, and hands its pages to visit until that returns false. It
// reports whether they are one value. If the key changed meanwhile they may not be: a list
// that is popped, for one, slides past the pages.
func (s *server) walk(db int, key string, visit func(*kind, page) bool) (r record, steady bool) {
	s.use(db)
	s.Post("WATCH", key)
	s.Send("TYPE", key)
	r = s.readType(key)
	atOnce, complete := true, true
	if r.kind != nil {
		r.large = true
		atOnce, complete = s.readPages(db, &r, visit)
		now := s.timeForTTLs()
		s.askAging(&r)
		complete = s.readAging(&r, now) && complete
	}
	s.Post("MULTI")
	s.Post("EXISTS", key)
	s.Send("EXEC")
	unchanged := s.Array() == 1
	if unchanged {
		s.Skip()
	}
	// Whoever loads a filter checks that it is whole.
	steady = complete && (unchanged || atOnce || r.kind == filterKind)
	return r, steady && s.Err() == nil
}

// readPages reports whether one page held all of the value. An empty page does not count,
// since it is also what a key gives that has just been deleted.
func (s *server) readPages(db int, r *record, visit func(*kind, page) bool) (atOnce, complete bool) {
	p := page{count: pageBytes}
	sampling := r.kind != stringKind && r.kind != filterKind
	if sampling {
		p.count = sampleCount
	}
	for {
		s.Release()
		r.kind.ask(s.Conn, r.key, p)
		if !r.kind.receive(s.Conn, &p, maxPageBytes) {
			return false, false
		}
		if p.items.Dropped && p.count == 1 {
			r.obstacle = hugeElement
			return false, false
		}
		if p.items.Dropped || sampling && !p.last {
			sampling = false
			p.count = nextCount(r.kind, p)
			continue
		}
		if !s.inspect(db, r, p) || !visit(r.kind, p) {
			return false, false
		}
		if p.last {
			return p.from == 0 && p.items.Size > 0, true
		}
		p = page{from: p.next, count: nextCount(r.kind, p)}
	}
}

// inspect adds a page to a record's digest, and reports false if it holds an obstacle.
func (s *server) inspect(db int, r *record, p page) bool {
	r.sum = r.kind.digest(r.sum, p.items)
	if s.databases[db].hasFieldTTLs {
		part := []record{{key: r.key, kind: r.kind, content: p.items}}
		s.findFieldTTLs(part)
		r.obstacle = part[0].obstacle
	}
	return !r.obstacle.exists()
}

// nextCount sizes a page by the elements of the last.
func nextCount(k *kind, last page) int {
	if k == stringKind || k == filterKind {
		return pageBytes
	}
	each := last.items.Size/max(k.elements(last.items), 1) + 1
	count := min(max(pageBytes/each, 1), maxPageCount)
	if last.items.Dropped {
		count = min(count, last.count/2)
	}
	return count
}

func everyPage(*kind, page) bool { return true }

// walkFor is a walk that ends at the first page which another server could not store.
func (s *server) walkFor(to *server, at place, visit func(*kind, page) bool) (r record, steady bool) {
	var found obstacle
	r, steady = s.walk(at.db, at.key, func(k *kind, p page) bool {
		found = s.cannotGive(to, k, p.items)
		return !found.exists() && visit(k, p)
	})
	r.obstacle = cmp.Or(r.obstacle, found)
	return r, steady
}

// walkSource is walk for what the target should hold.
func (c *copier) walkSource(at place, visit func(*kind, page) bool) (r record, steady bool) {
	r, steady = c.source.walkFor(c.target, at, visit)
	if c.source.Err() == nil {
		c.adapt(at.db, &r)
	}
	return r, steady
}

// copyLarge moves one key a page at a time. If the key changes meanwhile, the target keeps
// what it had, and the key is postponed.
func (c *copier) copyLarge(at place) {
	staged, loaded := 0, true
	c.target.use(at.db)
	c.target.Post("UNLINK", stagingKey)
	r, steady := c.walkSource(at, func(k *kind, p page) bool {
		if k == filterKind {
			loaded = p.last || c.target.loadChunk(at.key, p)
		} else {
			c.target.Settle()
			c.target.add(stagingKey, k, p.items)
			c.target.Flush()
			staged += k.elements(p.items)
		}
		return loaded && c.target.Err() == nil
	})
	c.noteCreated(at.key)
	switch {
	case c.source.Err() != nil || r.obstacle.exists():
	case steady && r.kind == nil:
		c.target.Post("UNLINK", at.key)
	case !steady || !c.target.install(&r, staged):
		c.postponed[at] = struct{}{}
	}
	c.target.Post("UNLINK", stagingKey)
	c.target.Settle()
}

// loadChunk reports false if the filter has changed since the chunks before.
func (s *server) loadChunk(key string, p page) bool {
	s.Send("TYPE", key)
	if k := s.readType(key).kind; k != nil && k != filterKind {
		s.Post("UNLINK", key)
	}
	s.SendWith(p.items, filterKind.add, key, strconv.FormatUint(p.next, 10))
	refusal := s.Refused()
	switch {
	case refusal == "":
		s.Skip()
	case refusal.Code() != "ERR":
		s.Fail(refusal)
	}
	return refusal == ""
}

// install gives a staged value its key, unless it lacks some of its elements. The target may
// have evicted it half way.
func (s *server) install(r *record, elements int) bool {
	if r.kind != filterKind {
		s.Send(r.kind.length, stagingKey)
		if s.Int() != int64(elements) {
			return false
		}
	}
	s.Post("MULTI")
	if r.kind == filterKind {
		s.Post("PERSIST", r.key)
	} else {
		s.Post("RENAME", stagingKey, r.key)
	}
	s.setAging(r)
	s.Post("EXEC")
	return true
}
