package commands

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
)

// The options that CONFIG SET stores. While one is set, it overrides every member's flag.
const (
	LimitOption  = "maxmemory"        // a number of bytes
	PolicyOption = "maxmemory-policy" // a cachestore.Policy's name
)

// MinMemory is the smallest memory limit.
const MinMemory = 1_000_000

// Memory is what a member has room for, or the least of that over a cluster.
type Memory struct {
	// Limit is --maxmemory or its default, and 0 for none.
	Limit int64 `json:"max_memory"`
	// Capacity is the most that CONFIG SET may give the member, if that is over Limit.
	Capacity int64 `json:"capacity,omitempty"`
}

// Most is the highest limit that m can hold, or 0 for any.
func (m Memory) Most() int64 { return max(m.Limit, m.Capacity) }

// Least returns what both have room for.
func (m Memory) Least(other Memory) Memory {
	return Memory{Limit: lowerLimit(m.Limit, other.Limit), Capacity: lowerLimit(m.Most(), other.Most())}
}

// lowerLimit returns the lower of two limits, of which 0 is none.
func lowerLimit(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// limitIn returns the limit that m gives a store: that of CONFIG SET as far as m can
// hold it, and otherwise its own.
func (m Memory) limitIn(store *cachestore.Store) int64 {
	if text := store.Option(LimitOption); text != "" {
		configured, _ := strconv.ParseInt(text, 10, 64) // the server wrote it
		return lowerLimit(configured, m.Most())
	}
	return m.Limit
}

// CheckLimit refuses a member's limit if it would cut the store to less than half, since
// that is more likely a slip than a wish.
func CheckLimit(store *cachestore.Store, limit int64) error {
	if limit == 0 || limit >= store.Used()/2 || limit >= store.Settings.MaxMemory && store.Settings.MaxMemory != 0 {
		return nil
	}
	return fmt.Errorf("a memory limit of %s is under half of the data: correct --maxmemory. "+
		"To shrink on purpose, first send CONFIG SET maxmemory %d to the running cluster, or to a lone node that was started with its old limit",
		FormatSize(limit), limit)
}

// FormatSize writes a number of bytes for a person.
func FormatSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Memory is what this node has room for.
func (m *Machine) Memory() Memory {
	return Memory{Limit: m.options.MaxMemory, Capacity: m.options.Capacity}
}

// CheckMemory applies CheckLimit to a member. The machine must be current, since a
// CONFIG SET that it has yet to apply may allow what it would refuse.
func (m *Machine) CheckMemory(member Memory) (err error) {
	m.View(func(db *cachestore.Txn) { err = CheckLimit(db.Store(), member.limitIn(db.Store())) })
	return err
}

// CheckOwnMemory is CheckMemory for this node, which also logs what its flags come to.
func (m *Machine) CheckOwnMemory() error {
	if err := m.CheckMemory(m.Memory()); err != nil {
		return err
	}
	m.View(func(db *cachestore.Txn) {
		store := db.Store()
		if limit := m.Memory().limitIn(store); limit != 0 && limit < store.Settings.MaxMemory {
			m.Log.Warn("this node's memory limit is lower than the one in force, and replaces it", "from", FormatSize(store.Settings.MaxMemory), "to", FormatSize(limit))
		}
		for option, flag := range map[string]string{LimitOption: "--maxmemory", PolicyOption: "--evict"} {
			if value := store.Option(option); value != "" {
				m.Log.Info(fmt.Sprintf("CONFIG SET %s %s overrides %s, until CONFIG SET %[1]s default", option, value, flag))
			}
		}
	})
	return nil
}

// settingsFor returns the settings that a leader should log, given its members' memory
// and its own --evict.
func settingsFor(store *cachestore.Store, members Memory, own cachestore.Policy) cachestore.Settings {
	want := cachestore.Settings{MaxMemory: members.limitIn(store), Evict: own}
	if name := store.Option(PolicyOption); name != "" {
		want.Evict, _ = cachestore.ParsePolicy(name) // the server wrote it
	}
	// Rules 1 lack this policy, and their default is the nearest to it.
	if want.Evict == cachestore.EvictTTL && store.Rules() < rules.V2 {
		want.Evict = cachestore.EvictCache
	}
	return want
}
