package admin

import (
	"fmt"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/push"
)

// A Writer commits to the log.
type Writer interface {
	Write(w machine.Write, arrived time.Time) error
}

// Preset is CONFIG SET for a node that is starting. It takes the settings of SLOWLOG and
// LATENCY, and notify-keyspace-events. That one is replicated, so it comes into force
// once there is a leader.
func (n *Node) Preset(name, value string, log Writer) error {
	if name == push.NotifyOption {
		letters, err := push.NormalizeEvents(value)
		if err == nil {
			go n.storeEvents(letters, log)
		}
		return err
	}
	setting, known := n.tunables()[name]
	if !known {
		return fmt.Errorf("%s cannot be set at the start", name)
	}
	apply, err := setting.set(nil, value)
	if err != nil {
		return err
	}
	return apply()
}

func (n *Node) storeEvents(letters string, log Writer) {
	for n.Life.Err() == nil {
		var current string
		n.Machine.View(func(db *cachestore.Txn) { current = db.Store().Option(push.NotifyOption) })
		if current == letters || log.Write(n.Machine.NewSession(nil).PackOption(push.NotifyOption, letters), time.Now()) == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}
