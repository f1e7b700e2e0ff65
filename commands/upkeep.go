package commands

import (
	"sync"
	"time"

	"github.com/corral-cache/corral/cachestore"
)

// Upkeep is the leader's part: it decides what depends on its own clock, reads or
// flags, and logs the decision. Its payload is a series of steps:
//
//	settings         the memory limit, the policy
//	expire, evict    a database, a table, a key
const (
	settingsStep = iota + 1
	expireStep
	evictStep
)

const (
	sweepEvery = 50 * time.Millisecond
	// These bound the time for which one entry's upkeep holds readers up.
	maxSwept       = 16 << 10
	maxUpkeepBytes = 2 << 20
)

type upkeep struct {
	lastSweep time.Time
	reporting sync.Mutex
	reads     cachestore.Cursor
}

// Upkeep returns the payload to log ahead of the next writes, or nil. The leader
// calls it from one goroutine, before each entry and now and then when idle.
func (m *Machine) Upkeep(f Facts) []byte {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var p payload
	step := func(kind byte) {
		if p == nil {
			p = payload{upkeepPayload}
		}
		p = append(p, kind)
	}
	take := func(kind byte, v cachestore.Victim) bool {
		step(kind)
		p = append(p, byte(v.DB), byte(v.Space))
		p.putBytes(v.Key)
		return len(p) < maxUpkeepBytes
	}

	if want := (cachestore.Settings{MaxMemory: f.MaxMemory, Evict: m.options.Evict}); want != m.store.Settings {
		step(settingsStep)
		p.putUint(uint64(want.MaxMemory))
		p.putUint(uint64(want.Evict))
	}
	if f.Now.Sub(m.upkeep.lastSweep).Abs() >= sweepEvery {
		swept, more := 0, true
		m.store.Expired(max(f.Now.UnixMilli(), m.store.Now()), func(v cachestore.Victim) bool {
			swept++
			more = take(expireStep, v) && swept < maxSwept
			return more
		})
		if more {
			m.upkeep.lastSweep = f.Now
		}
	}
	// A payload takes up about half as much again once it is stored.
	m.store.Victims(int64(f.Incoming+f.Incoming/2), func(v cachestore.Victim) bool { return take(evictStep, v) })
	return p
}

func (m *Machine) applyUpkeep(p payload) {
	for len(p) > 0 {
		switch step := p.byte(); step {
		case settingsStep:
			m.store.Settings = cachestore.Settings{MaxMemory: int64(p.uint()), Evict: min(cachestore.Policy(p.byte()), cachestore.EvictNone)}
		case expireStep:
			m.store.Expire(p.victim())
		case evictStep:
			m.store.Evict(p.victim())
		}
	}
}

func (p *payload) victim() cachestore.Victim {
	return cachestore.Victim{DB: int(p.byte()), Space: cachestore.Space(p.byte()), Key: p.bytes()}
}

// TakeReads returns some of the reads that this node has served, for the leader's
// AddReads, or nil. Eviction would otherwise miss what is hot on a follower.
func (m *Machine) TakeReads() []byte {
	m.upkeep.reporting.Lock()
	defer m.upkeep.reporting.Unlock()
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.store.TakeReads(&m.upkeep.reads)
}

// AddReads counts the reads that a follower has reported.
func (m *Machine) AddReads(report []byte) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.store.AddReads(report)
}
