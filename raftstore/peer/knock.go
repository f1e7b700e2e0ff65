package peer

import (
	"sync/atomic"
	"time"
)

// knockLife is how long a knock counts. A cluster calls each of its members
// several times a second, so it goes on knocking for as long as it runs.
const knockLife = 3 * time.Second

// A Knock is a cluster's attempt to reach a member at the address of a node that
// is not of that cluster. It shows that the node runs where a disk was lost.
type Knock struct {
	From    string // the caller's address
	At      string // the address that it dialled
	Cluster string // the caller's
	when    time.Time
}

// Knocks holds the latest knocks.
type Knocks struct{ any, leader atomic.Pointer[Knock] }

// hear notes a caller's greeting, if it is a knock.
func (k *Knocks) hear(caller, ours Greeting) {
	if caller.Wants.ID == "" || caller.Wants.ID == ours.ID || caller.Cluster == "" || caller.Cluster == ours.Cluster {
		return
	}
	knock := &Knock{From: caller.Addr, At: caller.Wants.Addr, Cluster: caller.Cluster, when: time.Now()}
	k.any.Store(knock)
	if caller.Leads {
		k.leader.Store(knock)
	}
}

// Latest returns a recent knock, or nil.
func (k *Knocks) Latest() *Knock { return recent(k.any.Load()) }

// ByLeader returns a recent knock by a cluster that has a leader, or nil.
func (k *Knocks) ByLeader() *Knock { return recent(k.leader.Load()) }

func recent(knock *Knock) *Knock {
	if knock == nil || time.Since(knock.when) > knockLife {
		return nil
	}
	return knock
}
