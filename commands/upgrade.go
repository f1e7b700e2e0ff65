package commands

import (
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore/rules"
)

// An Upgrade knows which rules are in force, and who keeps the cluster from the latest.
// It takes no lock.
type Upgrade struct {
	rules    atomic.Uint32
	outdated atomic.Pointer[[]string]
}

// SetRules follows each change of the store's rules.
func (u *Upgrade) SetRules(v rules.Version) { u.rules.Store(uint32(v)) }

// Rules returns the rules of the last entry that was applied.
func (u *Upgrade) Rules() rules.Version { return rules.Version(u.rules.Load()) }

// SetOutdated names the members that keep the cluster from the latest rules.
func (u *Upgrade) SetOutdated(members []string) { u.outdated.Store(&members) }

// Require refuses a feature that is new in the rules v, until the cluster is on them.
func (u *Upgrade) Require(v rules.Version, feature string) error {
	if u.Rules() >= v {
		return nil
	}
	if members := u.outdated.Load(); members != nil && len(*members) > 0 {
		return Errorf("%v; upgrade or remove %s", errOldRules(v, feature), strings.Join(*members, " and "))
	}
	return errOldRules(v, feature)
}

func errOldRules(v rules.Version, feature string) error {
	return Errorf("ERR %s needs rules %d, which start once every member runs a version that has them", feature, v)
}

// Require is Require for a handler. A script can store its errors, so it is not told
// the members' names, which each node learns in its own time.
func (c *Call) Require(v rules.Version, feature string) error {
	if c.DB.Rules() < v && c.DB.Writable && c.Logged != c.Cmd {
		return errOldRules(v, feature)
	}
	return c.Host.Require(v, feature)
}
