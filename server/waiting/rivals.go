package waiting

import (
	"time"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
)

// A rival is a new pop on a key for which others are waiting already.

// poppedKind returns the kind of value that cmd takes elements from, or None.
func poppedKind(cmd *commands.Command) object.Kind {
	switch cmd.Name {
	case "lpop", "rpop", "lmpop", "lmove", "rpoplpush", "blpop", "brpop", "blmpop", "blmove", "brpoplpush":
		return object.List
	case "zpopmin", "zpopmax", "zmpop", "bzpopmin", "bzpopmax", "bzmpop":
		return object.SortedSet
	}
	return object.None
}

// rivalry reports whether req is a rival, and returns a channel for each of its keys whose
// waiters have pops to send.
func (r *Room) rivalry(db int, req *commands.Request) (isRival bool, cleared []chan struct{}) {
	kind := poppedKind(req.Cmd)
	if kind == object.None {
		return false, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range req.Cmd.Keys.In(req.Args) {
		l := r.lines[queueKey{dbKey{db, string(key)}, kind}]
		isRival = isRival || l != nil
		if l != nil && len(l.due) > 0 {
			cleared = append(cleared, l.cleared)
		}
	}
	return isRival, cleared
}

// IsRival reports whether req could take an element that a waiter is to get.
func (r *Room) IsRival(db int, req *commands.Request) bool {
	isRival, _ := r.rivalry(db, req)
	return isRival
}

// GiveWay returns once the waiters that have been promised elements of req's keys are ahead
// of it on their way to the log. It reports whether there were any.
func (r *Room) GiveWay(db int, req *commands.Request) (waited bool) {
	_, lines := r.rivalry(db, req)
	if len(lines) == 0 {
		return false
	}
	late := time.After(maxTurnWait)
	for _, cleared := range lines {
		select {
		case <-cleared:
		case <-late:
			return true
		}
	}
	return true
}
