package peer

import "sync"

// maxMoves is far above the size of a cluster. Both tables refill by themselves.
const maxMoves = 256

// moves lets a member be found after a restart at another address, even while
// there is no leader to record that.
type moves struct {
	mu        sync.Mutex
	claims    map[string]string // by node id: where it last said it was
	confirmed map[Target]string // by old address: where it answered instead
}

func (m *moves) claim(id, addr string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.claims == nil || len(m.claims) >= maxMoves {
		m.claims, m.confirmed = map[string]string{}, map[Target]string{}
	}
	m.claims[id] = addr
}

func (m *moves) claimed(id string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.claims[id]
}

func (m *moves) confirm(old Target, addr string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.confirmed[old] = addr
}

// TakeMove returns, once, the address at which a member answered when it did not
// at its known one; or "".
func (n *Network) TakeMove(old Target) string {
	n.moves.mu.Lock()
	defer n.moves.mu.Unlock()
	addr := n.moves.confirmed[old]
	delete(n.moves.confirmed, old)
	return addr
}
