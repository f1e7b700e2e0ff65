package push

import (
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/resp"
)

// Past maxTracked bytes, keys are invalidated at random to make room.
const maxTracked = 64 << 20

type set[T comparable] map[T]struct{}

// A trackingTable knows which clients may have cached which keys. As in Redis, it
// does not tell databases apart. Its lock comes after the machine's.
type trackingTable struct {
	count   atomic.Int64 // of trackers
	readers readers      // its locks come after mu

	mu       sync.Mutex
	trackers set[*tracker]

	prefixes      map[string]set[*tracker]
	prefixLengths map[int]int // how many subscriptions there are of each length
	prefixCount   int
	noLoop        set[*Client] // those that are not told of their own changes

	// changed gathers the present entry's broadcasts. The machine's lock guards it.
	changed map[audience]set[string]
	spare   set[string] // is empty
}

// A tracker is one connection's CLIENT TRACKING, from ON to OFF. The connection
// changes it with the table locked.
type tracker struct {
	trackingOptions
	conn   *Client // nil once it has ended
	broken atomic.Bool
}

func (t *trackingTable) start(c *Client) *tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count.Add(1) == 1 {
		t.trackers = set[*tracker]{}
		t.prefixes, t.prefixLengths = map[string]set[*tracker]{}, map[int]int{}
		t.noLoop = set[*Client]{}
	}
	tr := &tracker{conn: c}
	t.trackers[tr] = struct{}{}
	return tr
}

// configure gives tr new options. It keeps the prefixes that it had.
func (t *trackingTable) configure(tr *tracker, o trackingOptions) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := tr.prefixes
	for _, prefix := range o.prefixes {
		if join(t.prefixes, prefix, tr) {
			kept = append(kept, prefix)
			t.prefixLengths[len(prefix)]++
			t.prefixCount++
		}
	}
	tr.trackingOptions, tr.prefixes = o, kept
	tr.broken.Store(false)
	delete(t.noLoop, tr.conn)
	if o.noLoop {
		t.noLoop[tr.conn] = struct{}{}
	}
}

func (t *trackingTable) fitsPrefixes(n int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.prefixCount+n <= maxNodePrefixes
}

func (t *trackingTable) stop(tr *tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, prefix := range tr.prefixes {
		leave(t.prefixes, prefix, tr)
		t.prefixLengths[len(prefix)]--
		if t.prefixLengths[len(prefix)] == 0 {
			delete(t.prefixLengths, len(prefix))
		}
	}
	t.prefixCount -= len(tr.prefixes)
	delete(t.noLoop, tr.conn)
	tr.conn, tr.trackingOptions = nil, trackingOptions{}
	delete(t.trackers, tr)
	if t.count.Add(-1) == 0 {
		t.readers.clear()
	}
}

// join adds a member to the named group, and reports whether it is new there.
func join[N, T comparable](groups map[N]set[T], name N, member T) bool {
	if groups[name] == nil {
		groups[name] = set[T]{}
	}
	before := len(groups[name])
	groups[name][member] = struct{}{}
	return len(groups[name]) > before
}

func leave[T comparable](groups map[string]set[T], name string, member T) {
	delete(groups[name], member)
	if len(groups[name]) == 0 {
		delete(groups, name)
	}
}

// read notes that tr's client has read key.
func (t *trackingTable) read(tr *tracker, key []byte) {
	for t.readers.size.Load() > maxTracked {
		t.mu.Lock()
		t.invalidate(t.readers.anyKey(), nil)
		t.mu.Unlock()
	}
	t.readers.add(key, tr)
}

// Invalidate tells the clients what they must drop. The writer made the changes, if it
// is a connection to this node. Those who track a prefix are told by EndEntry.
func (h *Hub) Invalidate(changes []cachestore.Change, writer *Client) {
	t := &h.tracking
	if t.count.Load() == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, spared := t.noLoop[writer]; !spared {
		writer = nil // so that all such writers share one broadcast
	}
	for _, change := range changes {
		author := writer
		switch change.Event {
		case cachestore.LoadEvent, cachestore.PublishEvent, cachestore.ShardPublishEvent:
			continue
		case cachestore.FlushEvent:
			t.invalidateAll()
			return
		case "expired":
			author = nil // the author did not change the key, but only found it expired
		}
		t.invalidate(change.Key, author)
		t.gather(change.Key, author)
	}
}

// forgetAll has one client, if it tracks, drop all that it has cached.
func (t *trackingTable) forgetAll(tr *tracker) {
	if tr != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		tr.tell(nil, &message{kind: invalidation})
	}
}

func (t *trackingTable) invalidate(key []byte, author *Client) {
	readers := t.readers.take(key)
	if readers == nil {
		return
	}
	tell(readers, author, newMessage(invalidation, 0, func(w *resp.Writer) {
		w.Array(1)
		w.Bulk(key)
	}))
}

func (t *trackingTable) invalidateAll() {
	t.readers.clear()
	tell(t.trackers, nil, &message{kind: invalidation})
}

func tell(trackers set[*tracker], author *Client, p *message) {
	for tr := range trackers {
		tr.tell(author, p)
	}
}

func (tr *tracker) tell(author *Client, p *message) {
	switch {
	case tr.conn == nil || tr.noLoop && tr.conn == author:
	case tr.redirect == nil:
		tr.conn.post(p)
	case !tr.redirect.post(p):
		tr.broken.Store(true)
		tr.conn.post(newMessage(onlyRESP3, 2, func(w *resp.Writer) {
			w.Text("tracking-redir-broken")
			w.Int(tr.redirect.ID)
		}))
	}
}

// listeners returns the connections that track, and those that they redirect to.
func (t *trackingTable) listeners() (conns []*Client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for tr := range t.trackers {
		conns = append(conns, tr.conn)
		if tr.redirect != nil {
			conns = append(conns, tr.redirect)
		}
	}
	return conns
}
