package commands

import (
	"strings"

	"github.com/corral-cache/corral/cachestore/rules"
)

// Rules returns the rules of the last entry that was applied. It takes no lock.
func (m *Machine) Rules() rules.Version { return rules.Version(m.rules.Load()) }

// SetOutdated names the members that keep the cluster from the latest rules.
func (m *Machine) SetOutdated(members []string) { m.outdated.Store(&members) }

// Require refuses a feature that is new in the rules v, until the cluster is on them.
func (m *Machine) Require(v rules.Version, feature string) error {
	if m.Rules() >= v {
		return nil
	}
	if members := m.outdated.Load(); members != nil && len(*members) > 0 {
		return errorf("%v; upgrade or remove %s", errOldRules(v, feature), strings.Join(*members, " and "))
	}
	return errOldRules(v, feature)
}

func errOldRules(v rules.Version, feature string) error {
	return errorf("ERR %s needs rules %d, which start once every member runs a version that has them", feature, v)
}

// require is Require for a handler. A script can store its errors, so it is not told
// the members' names, which each node learns in its own time.
func (c *Call) require(v rules.Version, feature string) error {
	if c.db.Rules() < v && c.db.Writable && c.logged != c.Cmd {
		return errOldRules(v, feature)
	}
	return c.machine.Require(v, feature)
}
