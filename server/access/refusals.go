package access

import (
	"slices"
	"sync"
	"time"
)

const (
	maxRefusals = 128
	// The same refusal again within this time is counted in the entry that it has.
	groupingTime = time.Minute
)

// A Refusal is a failed login or a denied command, in the words of ACL LOG.
type Refusal struct {
	Reason  string // auth, command, key or channel
	Context string // toplevel, multi, lua or http
	Object  string
	User    string
}

// An Entry is a refusal, and its repeats.
type Entry struct {
	Refusal
	ID, Count        int64
	Created, Updated time.Time
	Caller           string // the latest
}

// Refusals are the latest entries of ACL LOG.
type Refusals struct {
	mu      sync.Mutex
	entries []Entry // the latest first
	nextID  int64
}

// Add records a refusal.
func (l *Refusals) Add(r Refusal, caller Caller) {
	now, described := time.Now(), caller.Describe()
	l.mu.Lock()
	defer l.mu.Unlock()
	e := Entry{Refusal: r, ID: l.nextID, Created: now}
	if i := slices.IndexFunc(l.entries, func(e Entry) bool { return e.Refusal == r && now.Sub(e.Updated) < groupingTime }); i >= 0 {
		e = l.entries[i]
		l.entries = slices.Delete(l.entries, i, i+1)
	} else {
		l.nextID++
	}
	e.Count++
	e.Updated, e.Caller = now, described
	l.entries = slices.Insert(l.entries[:min(len(l.entries), maxRefusals-1)], 0, e)
}

// Latest returns up to n entries, the latest first.
func (l *Refusals) Latest(n int) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries[:min(len(l.entries), n)])
}

// Reset forgets all entries.
func (l *Refusals) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}
