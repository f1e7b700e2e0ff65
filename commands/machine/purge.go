package machine

import (
	"context"

	"github.com/corral-cache/corral/cachestore"
)

// The bits of a purge's payload.
const (
	purgeInvalidates = 1 << iota
	purgeFlushes
)

// TakePurge returns the command's purge, after Read has stopped with NeedsSteps.
func (s *Session) TakePurge() *cachestore.Purge {
	p := s.call.Purge
	s.call.Purge = nil
	return p
}

// Search goes on with a purge. If a step is then due, it returns that as a
// Write, whose Result has the Count.
func (s *Session) Search(p *cachestore.Purge) (w Write, due bool) {
	step, due := s.search(p)
	if !due {
		return w, false
	}
	var bits byte
	if step.Invalidate {
		bits |= purgeInvalidates
	}
	if step.Flush {
		bits |= purgeFlushes
	}
	s.begin(purgePayload)
	s.payload = append(s.payload, bits)
	s.payload.putArgs(step.Keys)
	return s.finish(nil), true
}

func (s *Session) search(p *cachestore.Purge) (cachestore.PurgeStep, bool) {
	m, db := s.machine, &s.call.DB
	// A state that has been dropped would look as if nothing were left to find.
	_ = m.loaded.Until(context.Background(), func() bool { return !m.Loading() })
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.Loading() {
		return cachestore.PurgeStep{}, false
	}
	defer m.lanes.Enter().Unlock()
	db.Open(m.store, s.DB)
	return p.Next(db)
}

func (p *payload) purgeStep() *cachestore.PurgeStep {
	bits := p.byte()
	return &cachestore.PurgeStep{Invalidate: bits&purgeInvalidates != 0, Flush: bits&purgeFlushes != 0, Keys: p.args(nil)}
}
