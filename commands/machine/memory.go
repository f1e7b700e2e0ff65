package machine

import (
	"fmt"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// Memory is what this node has room for.
func (m *Machine) Memory() commands.Memory {
	return commands.Memory{Limit: m.options.MaxMemory, Capacity: m.options.Capacity}
}

// CheckMemory applies CheckLimit to a member. The machine must be current, since a
// CONFIG SET that it has yet to apply may allow what it would refuse.
func (m *Machine) CheckMemory(member commands.Memory) (err error) {
	m.View(func(db *cachestore.Txn) { err = commands.CheckLimit(db.Store(), member.LimitIn(db.Store())) })
	return err
}

// CheckOwnMemory is CheckMemory for this node, which also logs what its flags come to.
func (m *Machine) CheckOwnMemory() error {
	if err := m.CheckMemory(m.Memory()); err != nil {
		return err
	}
	m.View(func(db *cachestore.Txn) {
		store := db.Store()
		if limit := m.Memory().LimitIn(store); limit != 0 && limit < store.Settings.MaxMemory {
			m.Log.Warn("this node's memory limit is lower than the one in force, and replaces it", "from", commands.FormatSize(store.Settings.MaxMemory), "to", commands.FormatSize(limit))
		}
		for option, flag := range map[string]string{commands.LimitOption: "--maxmemory", commands.PolicyOption: "--evict"} {
			if value := store.Option(option); value != "" {
				m.Log.Info(fmt.Sprintf("CONFIG SET %s %s overrides %s, until CONFIG SET %[1]s default", option, value, flag))
			}
		}
	})
	return nil
}

// settingsFor returns the settings that a leader should log, given its members' memory
// and its own --evict.
func settingsFor(store *cachestore.Store, members commands.Memory, own cachestore.Policy) cachestore.Settings {
	want := cachestore.Settings{MaxMemory: members.LimitIn(store), Evict: own}
	if name := store.Option(commands.PolicyOption); name != "" {
		want.Evict, _ = cachestore.ParsePolicy(name) // the server wrote it
	}
	// Rules 1 lack this policy, and their default is the nearest to it.
	if want.Evict == cachestore.EvictTTL && store.Rules() < rules.V2 {
		want.Evict = cachestore.EvictCache
	}
	return want
}

// Defragment packs the values on Go's heap, so that a collection can free what lay between them.
// It is this node's own affair, and holds the others up for a moment at a time.
func (m *Machine) Defragment() {
	m.mu.RLock()
	relocation := m.store.Relocate()
	m.mu.RUnlock()
	for more := true; more; {
		m.mu.Lock()
		more = relocation.Step()
		m.mu.Unlock()
	}
}
