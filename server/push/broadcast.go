package push

import (
	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/commands/resp"
)

// Those who track a prefix get one push for a whole log entry. With one for each command,
// the writer's work would be the product of the commands and the clients.

// A set of keys within these sizes is used again, since in a burst its growth costs the writer
// more than the writes do.
const minSpare, maxSpare = 256, 16 << 10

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
		to := audience{name[:n], author}
		if t.changed[to] == nil {
			t.changed[to], t.spare = t.spare, nil
		}
		join(t.changed, to, name)
	}
}

// EndEntry posts the entry's broadcasts and bundles. The machine must still be locked, so that no
// reply which shows one of the changes can overtake them.
func (h *Hub) EndEntry() {
	if h.tracking.changed != nil {
		h.broadcastChanged()
	}
	if h.gathering.messages != nil {
		h.postBundles()
	}
	h.pacer.endEntry()
}

func (h *Hub) broadcastChanged() {
	t := &h.tracking
	t.mu.Lock()
	defer t.mu.Unlock()
	for to, keys := range t.changed {
		h.broadcast(t.prefixes[to.prefix], to.author, keys)
		if len(keys) >= minSpare && len(keys) <= maxSpare {
			clear(keys)
			t.spare = keys
		}
	}
	t.changed = nil
}

// broadcast tells each tracker of those keys that its user may read.
func (h *Hub) broadcast(trackers set[*tracker], author *Client, keys set[string]) {
	byRights := map[*acl.Rights]*message{}
	for tr := range trackers {
		rights := tr.conn.rights.Load()
		p, made := byRights[rights]
		if !made {
			p = invalidationOf(keys, rights)
			if p != nil {
				p.paced = h.pacer.paces(p, len(trackers))
			}
			byRights[rights] = p
		}
		if p != nil {
			tr.tell(author, p)
		}
	}
}

// invalidationOf returns nil if the rights cover none of the keys.
func invalidationOf(keys set[string], rights *acl.Rights) *message {
	seen := make([]string, 0, len(keys))
	for key := range keys {
		if rights == nil || mayRead(rights, []byte(key)) {
			seen = append(seen, key)
		}
	}
	if len(seen) == 0 {
		return nil
	}
	return newMessage(invalidation, 0, func(w *resp.Writer) { w.Texts(seen...) })
}
