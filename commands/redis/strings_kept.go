package redis

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

// overdueValue writes what a plain read gets of a value that rules 1 have kept past its ttl.
func overdueValue(c *commands.Call, key []byte, it *cachestore.Item) error {
	d := c.DB.KeptValues().Reload(key, it)
	c.CountDecision(meter.Guarded, key, &d, nil)
	switch {
	case d.Grantable && c.View.Current():
		return c.Stop(commands.NeedsLog)
	case d.Grantable && c.MayConfirm():
		return c.Stop(commands.NeedsConfirm)
	case d.Status == cachestore.Refresh:
		c.Null()
	default:
		c.Value(key, it)
	}
	return nil
}
