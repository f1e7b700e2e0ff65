package admin

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/diagnose"
)

// byFlags is the value with which CONFIG SET hands a setting back to the members' flags.
const byFlags = "default"

// policyName is the nearest of Redis's policies. Under rules 1 the default evicts
// nearly every string that has a ttl.
func (n *Node) policyName(p cachestore.Policy) string {
	if p == cachestore.EvictCache && n.Machine.Rules() < rules.V2 {
		p = cachestore.EvictTTL
	}
	return p.InRedis()
}

// storeOption returns the function that stores a memory option for the whole cluster.
func storeOption(c *Client, name, value string) (func() error, error) {
	return func() error {
		if _, err := c.host.Commit(c.session.PackOption(name, value)); err != nil {
			return err
		}
		// The leader puts an option into force at the start of its next entry.
		_, err := c.host.Commit(machine.Write{})
		return err
	}, c.node.Machine.Require(rules.V2, "CONFIG SET "+name)
}

func setMemoryLimit(c *Client, value string) (func() error, error) {
	members := c.node.Machine.Memory()
	for _, m := range c.node.Backend.Status().Members {
		members = members.Least(m.Memory)
	}
	if strings.EqualFold(value, byFlags) {
		var err error
		c.node.Machine.View(func(db *cachestore.Txn) { err = commands.CheckLimit(db.Store(), members.Limit) })
		if err != nil {
			return nil, err
		}
		return storeOption(c, commands.LimitOption, "")
	}
	limit, valid := commands.ParseLimit(value)
	if !valid {
		return nil, errors.New("give a size of at least 1mb, or 0 for all that the machines can hold, or default for --maxmemory")
	}
	if most := members.Most(); most != 0 && limit > most {
		return nil, fmt.Errorf("the smallest member can hold %d bytes (%s): give it more memory, or a higher --maxmemory", most, commands.FormatSize(most))
	}
	return storeOption(c, commands.LimitOption, strconv.FormatInt(limit, 10))
}

func setMemoryPolicy(c *Client, value string) (func() error, error) {
	name := strings.ToLower(value)
	policy, known := cachestore.ParsePolicy(name)
	switch name {
	case byFlags:
		return storeOption(c, commands.PolicyOption, "")
	case "noeviction":
		// Two policies report this name, and to set what was reported must change nothing.
		c.node.Machine.View(func(db *cachestore.Txn) { policy = db.Store().Settings.Evict })
		if policy != cachestore.EvictNone {
			policy = cachestore.EvictCache
		}
	default:
		if !known {
			return nil, errors.New("give noeviction, volatile-lfu or allkeys-lfu; or one of --evict's cache, ttl, any and none; or default")
		}
	}
	return storeOption(c, commands.PolicyOption, policy.String())
}

// A memoryWatch warns in the log before writes begin to fail for lack of memory.
type memoryWatch struct {
	machine *machine.Machine
	log     *slog.Logger

	filling  bool // it has warned, and the memory is still nearly full
	upgraded bool // it has nothing more to say of the change from rules 1
}

// check is called every second.
func (w *memoryWatch) check() {
	var settings cachestore.Settings
	var unevictable int64
	var oldCopies bool
	w.machine.View(func(db *cachestore.Txn) {
		store := db.Store()
		settings, unevictable = store.Settings, store.Unevictable()
		if !w.upgraded {
			oldCopies = store.HasOldCopies()
			w.upgraded = oldCopies || store.Rules() >= rules.V2
		}
	})
	if oldCopies {
		w.log.Warn("this cache holds strings with a ttl that 0.1.0 would evict. They still may be, but those that are written under rules 2 are kept, "+
			"and writes get OOM once they fill the memory", "cure", settings.Evict.Cure())
	}
	switch {
	case !w.filling && diagnose.IsFilling(unevictable, settings.MaxMemory):
		w.filling = true
		w.log.Warn("the memory is filling with keys that cannot be evicted, and writes get OOM at the limit",
			"unevictable", commands.FormatSize(unevictable), "maxmemory", commands.FormatSize(settings.MaxMemory), "cure", settings.Evict.Cure())
	case !diagnose.IsFilling(unevictable+unevictable/8, settings.MaxMemory):
		w.filling = false // only well under the mark, or a level that wavers would flood the log
	}
}
