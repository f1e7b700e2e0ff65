package machine

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// Upkeep is the leader's part: it decides what depends on its own clock, reads or
// flags, and logs the decision. Its payload is a series of steps:
//
//	settings         the memory limit, the policy
//	expire, evict    a database, a table, a key
//	reclaim          nothing; each node finds the same keys of marked tags
//	prune            the oldest token that the fences of tags must still cover
const (
	settingsStep = iota + 1
	expireStep
	evictStep
	reclaimStep
	pruneStep
)

const (
	// UpkeepEvery is how often an idle leader calls Upkeep.
	UpkeepEvery = 10 * time.Millisecond
	sweepEvery  = 50 * time.Millisecond
	sweepPause  = UpkeepEvery - time.Millisecond // while there is more to sweep
	// These bound the time for which one entry's upkeep holds readers up.
	maxSwept       = 4 << 10
	maxUpkeepBytes = 2 << 20
	// leastWrite is the payload of a small key with a ttl. Sweeps take at least as
	// many keys as writes could bring, so that expiry keeps up with any writer.
	leastWrite = 16
)

type upkeep struct {
	steps     payload
	evict     func(cachestore.Victim) bool // made once, since it is needed for every entry
	lastSweep time.Time
	behind    bool // the last sweep left expired keys
	owed      int  // how many keys the writes since then could have brought
	tags      tagUpkeep
}

// Upkeep returns the payload to log ahead of the next writes, or nil. The leader
// calls it from one goroutine, before each round of entries and now and then when idle.
func (m *Machine) Upkeep(f Facts) []byte {
	m.mu.RLock()
	defer m.mu.RUnlock()
	u := &m.upkeep
	u.steps = nil
	if want := settingsFor(m.store, f.Memory, m.options.Evict); want != m.store.Settings {
		if was := m.store.Settings.MaxMemory; want.MaxMemory != 0 && want.MaxMemory < was {
			m.Log.Warn("lowering the cluster's memory limit", "from", commands.FormatSize(was), "to", commands.FormatSize(want.MaxMemory), "used", commands.FormatSize(m.store.Used()))
		}
		u.begin(settingsStep)
		u.steps.putUint(uint64(want.MaxMemory))
		u.steps.putUint(uint64(want.Evict))
	}
	u.sweep(m.store, f)
	u.tags.plan(u, m.store, f)
	if !m.store.Fits(f.Incoming) {
		f.Incoming = 0 // or the cache would be emptied for a write that is then refused
	}
	// A payload takes up about half as much again once it is stored.
	m.store.Victims(int64(f.Incoming+f.Incoming/2), u.evict)
	return u.steps
}

// sweep takes expired keys. Readers do not see those anyway, so a wave of them goes
// at a pace that leaves every node time to serve, and no follower falls behind.
func (u *upkeep) sweep(store *cachestore.Store, f Facts) {
	pause := sweepEvery
	if u.behind {
		pause, u.owed = sweepPause, u.owed+f.Incoming/leastWrite
	}
	if f.Now.Sub(u.lastSweep).Abs() < pause && u.owed < maxSwept {
		return
	}
	left := max(maxSwept, u.owed)
	u.lastSweep, u.owed, u.behind = f.Now, 0, false
	store.Expired(max(f.Now.UnixMilli(), store.Now()), func(v cachestore.Victim) bool {
		left--
		u.behind = !u.take(expireStep, v) || left == 0
		return !u.behind
	})
}

func (u *upkeep) begin(kind byte) {
	if u.steps == nil {
		u.steps = payload{upkeepPayload}
	}
	u.steps = append(u.steps, kind)
}

// take adds a step, and reports whether there is room for more.
func (u *upkeep) take(kind byte, v cachestore.Victim) bool {
	u.begin(kind)
	u.steps = append(u.steps, byte(v.DB), byte(v.Space))
	u.steps.putBytes(v.Key)
	return len(u.steps) < maxUpkeepBytes
}

func (m *Machine) applyUpkeep(p payload) error {
	for len(p) > 0 {
		switch step := p.byte(); step {
		case settingsStep:
			limit, policy := p.uint(), p.uint()
			if policy > uint64(cachestore.LastPolicy) {
				return rules.Unknown("eviction policy %d", policy)
			}
			m.store.Settings = cachestore.Settings{MaxMemory: int64(limit), Evict: cachestore.Policy(policy)}
		case expireStep:
			m.store.Expire(p.victim())
		case evictStep:
			m.store.Evict(p.victim())
		case reclaimStep:
			m.store.ReclaimTags()
		case pruneStep:
			m.store.PruneFences(p.uint())
		default:
			return rules.Unknown("an upkeep step of kind %d", step)
		}
	}
	return nil
}

func (p *payload) victim() cachestore.Victim {
	return cachestore.Victim{DB: int(p.byte()), Space: cachestore.Space(p.byte()), Key: p.bytes()}
}

// TakeReads returns some of the reads that this node has served, for the leader's
// AddReads, or nil. Eviction would otherwise miss what is hot on a follower.
func (m *Machine) TakeReads() []byte {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.store.TakeReads()
}

// AddReads counts the reads that a follower has reported.
func (m *Machine) AddReads(report []byte) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.store.AddReads(report)
}
