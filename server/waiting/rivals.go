package waiting

import (
	"time"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
)

// A rival is a new pop or script on a key for which others are waiting already.

// mayPop reports whether cmd can take elements from a value of this kind.
func mayPop(cmd *commands.Command, kind object.Kind) bool {
	switch cmd.Name {
	case "lpop", "rpop", "lmpop", "lmove", "rpoplpush", "blpop", "brpop", "blmpop", "blmove", "brpoplpush":
		return kind == object.List
	case "zpopmin", "zpopmax", "zmpop", "bzpopmin", "bzpopmax", "bzmpop":
		return kind == object.SortedSet
	}
	return cmd.Name == "eval" || cmd.Name == "evalsha"
}

// rivalry reports whether req is a rival, and returns a channel for each of its keys whose
// waiters have pops to send.
func (r *Room) rivalry(db int, req *commands.Request) (isRival bool, cleared []chan struct{}) {
	for _, kind := range [...]object.Kind{object.List, object.SortedSet} {
		if !mayPop(req.Cmd, kind) {
			continue
		}
		for key := range req.Cmd.Keys.In(req.Args) {
			waitedFor, due := r.lineAt(queueKey{dbKey{db, string(key)}, kind})
			isRival = isRival || waitedFor
			if due != nil {
				cleared = append(cleared, due)
			}
		}
	}
	return isRival, cleared
}

// lineAt reports whether a line exists, and returns its channel if it has pops to send.
func (r *Room) lineAt(name queueKey) (exists bool, cleared chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lines[name]
	if l != nil && len(l.due) > 0 {
		return true, l.cleared
	}
	return l != nil, nil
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
