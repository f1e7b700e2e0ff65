package cachestore

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// Times in this package are milliseconds.
const (
	// DefaultLock is how long a caller has to load, unless it says otherwise.
	DefaultLock = 10_000

	// A token outlives its lock, or an origin slower than the lock would never
	// get the key filled.
	tokenGrace = 60_000
	maxGrants  = 64

	firstBackoff = 100
	maxBackoff   = 5_000
	quietTime    = 60_000
	maxMessage   = 256
)

// A load is all that is known of a key's reloading.
type load struct {
	grants []grant // the tokens that can still be spent, oldest first
	backoff
}

// A grant is one token. Only the newest can hold the lock.
type grant struct {
	token   uint64
	call    string // the caller's ID
	granted int64
	until   int64 // when its lock runs out
	locks   bool  // no later token has been granted
	early   bool  // it was an early refresh, which the caller may ignore
	tainted bool  // the key was invalidated since
	plain   bool  // it went to a GET, and a SET will answer it
}

// backoff keeps callers from an origin that has failed.
type backoff struct {
	failed  int64 // when it last did; 0 for never
	delay   int64
	message string
}

func (b *backoff) fail(now, limit int64, message []byte) {
	if now-b.failed >= quietTime {
		b.delay = 0
	}
	b.failed, b.delay = now, min(max(2*b.delay, firstBackoff), limit)
	b.message = strings.ToValidUTF8(string(message[:min(len(message), maxMessage)]), "") // the cut may split a character
}

func (b *backoff) ends() int64 { return b.failed + b.delay }

func (b *backoff) encode(e *object.Encoder) {
	e.Int(b.failed)
	e.Int(b.delay)
	e.Text(b.message)
}

func decodeBackoff(d *object.Decoder) backoff { return backoff{d.Int(), d.Int(), d.Text()} }

// add lets a new caller in. Past the bound it forgets a token from the middle:
// the oldest loads are the likeliest to finish, and the newest to be current.
func (l *load) add(g grant) {
	for i := range l.grants {
		l.grants[i].locks = false
	}
	if len(l.grants) == maxGrants {
		l.grants = slices.Delete(l.grants, maxGrants/2, maxGrants/2+1)
	}
	l.grants = append(l.grants, g)
}

// find returns the place of a token that can still be spent, or -1.
func (l *load) find(token uint64, now int64) int {
	return slices.IndexFunc(l.grants, func(g grant) bool { return g.token == token && now < g.until+tokenGrace })
}

// prune forgets what has lapsed, and returns when the rest will have.
func (l *load) prune(now int64) (deadline int64) {
	l.grants = slices.DeleteFunc(l.grants, func(g grant) bool { return now >= g.until+tokenGrace })
	for _, g := range l.grants {
		deadline = max(deadline, g.until+tokenGrace)
	}
	if now-l.failed >= quietTime {
		l.backoff = backoff{}
		return deadline
	}
	return max(deadline, l.failed+quietTime)
}

func (l *load) Kind() object.Kind { return object.Load }

func (l *load) Size() int64 {
	size := rules.LoadHeader + len(l.message)
	for _, g := range l.grants {
		size += rules.LoadGrant + len(g.call)
	}
	return int64(size)
}

func (l *load) Clone() object.Value { return &load{slices.Clone(l.grants), l.backoff} }

func (l *load) Encode(e *object.Encoder) {
	l.encode(e)
	e.Len(len(l.grants))
	for _, g := range l.grants {
		e.Uint(g.token)
		e.Text(g.call)
		e.Int(g.granted)
		e.Int(g.until)
		for _, flag := range []bool{g.locks, g.early, g.tainted, g.plain} {
			e.Bool(flag)
		}
	}
}

func decodeLoad(d *object.Decoder) object.Value {
	l := &load{backoff: decodeBackoff(d)}
	for range d.Len(maxGrants) {
		l.grants = append(l.grants, grant{d.Uint(), d.Text(), d.Int(), d.Int(), d.Bool(), d.Bool(), d.Bool(), d.Bool()})
	}
	return l
}

// loadOf returns key's load, or nil. A caller that changes it must call putLoad.
func (t *Txn) loadOf(key []byte) *load {
	tab := t.db.tables[loads]
	if tab.Len() == 0 {
		return nil
	}
	if t.Writable {
		tab.Edit(key)
	}
	var it Item
	tab.Get(key, &it, false)
	l, _ := it.Object.(*load)
	return l
}

func (t *Txn) putLoad(key []byte, l *load) {
	if deadline := l.prune(t.Now); deadline == 0 {
		t.db.tables[loads].Delete(key)
	} else {
		t.db.tables[loads].Put(key, &Item{Kind: object.Load, Object: l, Deadline: deadline})
	}
	t.store.Checksum.noteObject(l)
	t.store.changes.add(t.index, key, object.None, LoadEvent)
}

// holder returns the grant whose lock stands, or nil. An early refresh's lock
// ends with the value, since its caller may have ignored it.
func (t *Txn) holder(l *load, held bool) *grant {
	if l == nil || len(l.grants) == 0 {
		return nil
	}
	g := &l.grants[len(l.grants)-1]
	if !g.locks || g.early && !held || t.passed(g.until) {
		return nil
	}
	return g
}

// Void is for a command that could have changed key but found nothing to change.
// A load in flight may have read the origin before that command's cause, so its
// fill must still be refused. Under a guard, a client may hold an ABSENT that came
// from the filter, and is told to drop it.
func (t *Txn) Void(key []byte) {
	if t.void(key) || t.store.changes.on && t.GuardOf(key) != nil {
		t.store.changes.add(t.index, key, object.None, AbsenceEvent)
	}
}

// endPlainLoads takes a write of key for the report of the GETs that were sent to
// reload it, since they have no token to report with.
func (t *Txn) endPlainLoads(key []byte) {
	if l := t.loadOf(key); l != nil {
		for _, g := range l.grants {
			if g.plain {
				t.report(key, g.token, succeeded, nil)
			}
		}
	}
}

// void ends key's lock and tokens, and reports whether it dropped a marker.
func (t *Txn) void(key []byte) bool {
	if l := t.loadOf(key); l != nil && len(l.grants) > 0 {
		l.grants = nil
		t.putLoad(key, l)
	}
	return t.dropMarker(key)
}

func (t *Txn) dropMarker(key []byte) bool {
	return t.db.tables[markers].Delete(key) != object.None
}

// CanFill reports whether token is unspent, and has not been voided or overtaken.
func (t *Txn) CanFill(key []byte, token uint64) bool {
	l := t.loadOf(key)
	return l != nil && l.find(token, t.Now) >= 0
}

// A RunningLoad is a lock that stands.
type RunningLoad struct {
	Key            []byte
	Granted, Until int64
}

// RunningLoads returns the standing locks among the first limit load records.
func (t *Txn) RunningLoads(limit int) (running []RunningLoad) {
	for key, it := range t.all(loads) {
		if limit--; limit < 0 {
			break
		}
		if g := t.holder(it.Object.(*load), t.has(values, key)); g != nil {
			running = append(running, RunningLoad{slices.Clone(key), g.granted, g.until})
		}
	}
	return running
}
