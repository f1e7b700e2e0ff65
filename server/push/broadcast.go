package push

import (
	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/commands/resp"
)

// Those who track a prefix get one push for a whole log entry. With one for each command,
// the writer's work would be the product of the commands and the clients.

// An audience is those who track a prefix, less an author who has asked for NOLOOP.
type audience struct {
	prefix string
	author *Client
}

// gather notes a changed key for each prefix of it that is tracked.
func (t *trackingTable) gather(key []byte, author *Client) {
	for n := range t.prefixLengths {
		if n > len(key) || t.prefixes[string(key[:n])] == nil {
			continue
		}
		if t.changed == nil {
			t.changed = map[audience]set[string]{}
		}
		name := string(key)
		join(t.changed, audience{name[:n], author}, name)
	}
}

// EndEntry posts the entry's broadcasts. The machine must still be locked, so that no
// reply which shows one of the changes can overtake them.
func (h *Hub) EndEntry() {
	t := &h.tracking
	if t.changed == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for to, keys := range t.changed {
		broadcast(t.prefixes[to.prefix], to.author, keys)
	}
	t.changed = nil
}

// broadcast tells each tracker of those keys that its user may read.
func broadcast(trackers set[*tracker], author *Client, keys set[string]) {
	byRights := map[*acl.Rights]*message{}
	for tr := range trackers {
		rights := tr.conn.rights.Load()
		p, made := byRights[rights]
		if !made {
			p = invalidationOf(keys, rights, len(trackers) >= minPaced)
			byRights[rights] = p
		}
		if p != nil {
			tr.tell(author, p)
		}
	}
}

// invalidationOf returns nil if the rights cover none of the keys.
func invalidationOf(keys set[string], rights *acl.Rights, paced bool) *message {
	seen := make([]string, 0, len(keys))
	for key := range keys {
		if rights == nil || mayRead(rights, []byte(key)) {
			seen = append(seen, key)
		}
	}
	if len(seen) == 0 {
		return nil
	}
	p := newMessage(invalidation, 0, func(w *resp.Writer) { w.Texts(seen...) })
	p.paced = paced
	return p
}
