package push

import (
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/acl"
)

// SetRights limits the keys that the client is told of; nil is no limit. It reports whether
// the new rights still cover all that the client listens to.
func (c *Client) SetRights(rights *acl.Rights) (covered bool) {
	c.rights.Store(rights)
	c.hub.tracking.forgetAll(c.tracking.tracker)
	if rights == nil {
		return true
	}
	for kind, names := range c.subscriptions.names {
		need := commands.Need{Of: commands.OfChannel}
		if topic(kind) == patterns {
			need.Of = commands.OfSubscription
		}
		for name := range names {
			need.Name = []byte(name)
			if met, _ := rights.Meets(need); !met {
				return false
			}
		}
	}
	if c.monitoring {
		denial, _ := rights.Check(c.Table.Find("monitor"), nil)
		return denial == nil
	}
	return true
}

// Sees reports whether the client may be told of a key. Any goroutine may call it.
func (c *Client) Sees(key []byte) bool {
	rights := c.rights.Load()
	return rights == nil || mayRead(rights, key)
}

func mayRead(rights *acl.Rights, key []byte) bool {
	met, _ := rights.Meets(commands.Need{Of: commands.OfKey, Access: commands.ReadAccess, Name: key})
	return met
}
