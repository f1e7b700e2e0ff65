package push

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/corral-cache/corral/commands/acl"
)

// To post each message to each of many subscribers would hold the writer, and so the readers,
// for the product of the two. So an entry's messages are gathered, and at its end each
// subscriber is posted one bundle, which it shares with all who hear the same.

// A subscription names the group of those who listen to one channel or pattern.
type subscription struct {
	kind topic
	name string
}

// A gathering is the present entry's messages, from the first that has a large audience on.
// The machine's lock guards it.
type gathering struct {
	messages []gathered
	byGroup  map[subscription][]int // places in messages
	size     int
}

// maxGathered is the size at which a gathering is posted before its entry ends.
const maxGathered = 4 << 20

type gathered struct {
	*message
	key []byte // that it is about, or nil
}

func (g *gathering) add(to subscription, p *message, key []byte) {
	if g.byGroup == nil {
		g.byGroup = map[subscription][]int{}
	}
	g.byGroup[to] = append(g.byGroup[to], len(g.messages))
	g.messages = append(g.messages, gathered{p, bytes.Clone(key)})
	g.size += p.size() + len(key)
}

// A hearing is what decides a subscriber's bundle.
type hearing struct {
	groups string // for each, the place of its first message
	rights *acl.Rights
}

// postBundles ends the gathering.
func (h *Hub) postBundles() {
	h.mu.Lock()
	defer h.mu.Unlock()
	g := h.gathering
	h.gathering = gathering{}
	heard := map[*Client][][]int{}
	for group, places := range g.byGroup {
		for c := range h.subscribers[group.kind][group.name] {
			heard[c] = append(heard[c], places)
		}
	}
	alike := map[hearing][]*Client{}
	var name []byte
	for c, groups := range heard {
		name = name[:0]
		for _, places := range groups {
			name = binary.AppendUvarint(name, uint64(places[0]))
		}
		same := hearing{string(name), c.rights.Load()}
		alike[same] = append(alike[same], c)
	}
	for same, clients := range alike {
		p := g.bundle(heard[clients[0]], same.rights)
		p.paced = h.pacer.paces(p, len(clients))
		for _, c := range clients {
			c.post(p)
		}
	}
}

// bundle returns the messages of some groups in their order, less those that the rights hide.
func (g *gathering) bundle(groups [][]int, rights *acl.Rights) *message {
	places := slices.Concat(groups...)
	slices.Sort(places)
	p := &message{kind: bundled, parts: make([]*message, 0, len(places))}
	for _, place := range places {
		if m := g.messages[place]; m.key == nil || rights == nil || mayRead(rights, m.key) {
			p.parts = append(p.parts, m.message)
			p.partsSize += m.size()
		}
	}
	return p
}
