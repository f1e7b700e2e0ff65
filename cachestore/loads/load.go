// Package loads decides, for one key, who may load it from the origin and whose
// result may be stored. It reads no clock and knows nothing of the keyspace. Times are
// in milliseconds.
//
// When many callers miss a key, the first is granted a token and the lock, and the rest
// wait. If the lock runs out, the next caller is granted a newer token. If a load fails,
// the key backs off, and nobody is sent to the origin for a while.
//
// The token closes this race:
//
//  1. A reader misses, is granted a token, and reads the row from the origin.
//  2. A writer updates the row, and deletes the key.
//  3. The reader comes back to store the old row, which would then stay for its whole ttl.
//
// Step 2 calls [Load.Fence], which ends every token of the key. So in step 3
// [Load.CanFill] is false, and the fill is refused.
package loads

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

const (
	// DefaultLock is how long a caller has to load, unless it says otherwise.
	DefaultLock = 10_000

	// A token outlives its lock, or an origin slower than the lock would never
	// get the key filled.
	tokenGrace = 60_000
	maxGrants  = 64
	maxBackoff = 5_000
)

// A Load is all that is known of a key's loading. Holder, CanFill and HasFailed take a
// nil Load for a key that nobody is loading.
type Load struct {
	Grants []Grant // the tokens that can still be spent, oldest first
	Backoff
}

// A Grant is one token. Only the newest can hold the lock.
type Grant struct {
	Token       uint64
	Call        string // the caller's ID
	Granted     int64
	Until       int64 // when its lock runs out
	locks       bool  // no later token has been granted
	Early       bool  // it was an early refresh, which the caller may ignore
	Invalidated bool  // the key was invalidated since
	Plain       bool  // it went to a GET, and a SET will answer it
}

// Expires is when the token can no longer be spent.
func (g *Grant) Expires() int64 { return g.Until + tokenGrace }

// Lock gives the lock to a new token. Past the bound it forgets a token from the middle:
// the oldest loads are the likeliest to finish, and the newest to be current.
func (l *Load) Lock(g Grant) {
	for i := range l.Grants {
		l.Grants[i].locks = false
	}
	if len(l.Grants) == maxGrants {
		l.Grants = slices.Delete(l.Grants, maxGrants/2, maxGrants/2+1)
	}
	g.locks = true
	l.Grants = append(l.Grants, g)
}

// Holder returns the grant that holds the lock, or nil. The function says whether a time
// has come. An early refresh's lock ends with the value, since its caller may have ignored it.
func (l *Load) Holder(hasValue bool, reached func(int64) bool) *Grant {
	if l == nil || len(l.Grants) == 0 {
		return nil
	}
	g := &l.Grants[len(l.Grants)-1]
	if !g.locks || g.Early && !hasValue || reached(g.Until) {
		return nil
	}
	return g
}

// HasFailed reports whether the key's last load failed.
func (l *Load) HasFailed() bool { return l != nil && l.Active() }

// CanFill reports whether token is unspent, and has not been fenced or overtaken.
func (l *Load) CanFill(token uint64, now int64) bool {
	return l != nil && slices.ContainsFunc(l.Grants, func(g Grant) bool { return g.Token == token && now < g.Expires() })
}

func (l *Load) index(token uint64) int {
	return slices.IndexFunc(l.Grants, func(g Grant) bool { return g.Token == token })
}

// Spend uses up a token that CanFill, and ends the back-off. Older tokens go with it, since
// what they loaded is older. If Holder has just found the key locked, a newer token keeps that
// lock. Otherwise a lock that ended with the last value must not return with the next.
func (l *Load) Spend(token uint64, locked bool) Grant {
	l.Grants[len(l.Grants)-1].locks = locked
	i := l.index(token)
	g := l.Grants[i]
	l.Grants, l.Backoff = slices.Delete(l.Grants, 0, i+1), Backoff{}
	return g
}

// Release gives up a token that CanFill. If its load failed, the key backs off.
func (l *Load) Release(token uint64, now int64, failed bool, message []byte) {
	i := l.index(token)
	l.Grants = slices.Delete(l.Grants, i, i+1)
	if failed {
		l.Fail(now, maxBackoff, message)
	}
}

// Fence ends the lock and every token. The back-off stays, since the origin is no better.
func (l *Load) Fence() { l.Grants = nil }

// Invalidate marks what the present tokens are loading as stale. The lock stays.
func (l *Load) Invalidate() {
	for i := range l.Grants {
		l.Grants[i].Invalidated = true
	}
}

// Prune forgets what has expired. It returns when the rest will have, or 0 if nothing is left.
func (l *Load) Prune(now int64) (deadline int64) {
	l.Grants = slices.DeleteFunc(l.Grants, func(g Grant) bool { return now >= g.Expires() })
	for _, g := range l.Grants {
		deadline = max(deadline, g.Expires())
	}
	if now-l.failed >= quietTime {
		l.Backoff = Backoff{}
		return deadline
	}
	return max(deadline, l.failed+quietTime)
}

// Kind implements object.Value.
func (l *Load) Kind() object.Kind { return object.Load }

// Size implements object.Value.
func (l *Load) Size() int64 {
	size := rules.LoadHeader + len(l.Message)
	for _, g := range l.Grants {
		size += rules.LoadGrant + len(g.Call)
	}
	return int64(size)
}

// Clone implements object.Value.
func (l *Load) Clone() object.Value { return &Load{slices.Clone(l.Grants), l.Backoff} }

// Encode implements object.Value.
func (l *Load) Encode(e *object.Encoder) {
	l.Backoff.Encode(e)
	e.Len(len(l.Grants))
	for _, g := range l.Grants {
		e.Uint(g.Token)
		e.Text(g.Call)
		e.Int(g.Granted)
		e.Int(g.Until)
		for _, flag := range []bool{g.locks, g.Early, g.Invalidated, g.Plain} {
			e.Bool(flag)
		}
	}
}

// Decode reads what Encode wrote.
func Decode(d *object.Decoder) object.Value {
	l := &Load{Backoff: DecodeBackoff(d)}
	for range d.Len(maxGrants) {
		l.Grants = append(l.Grants, Grant{d.Uint(), d.Text(), d.Int(), d.Int(), d.Bool(), d.Bool(), d.Bool(), d.Bool()})
	}
	return l
}
