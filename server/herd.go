package server

import "sync"

type dbKey struct {
	db  int
	key string
}

// herds knows for which keys a lock is on its way through the log.
type herds struct {
	mu      sync.Mutex
	leading map[dbKey]chan struct{}
}

// lead makes the caller the one who asks for key's lock, and returns what it must
// call afterwards. If another is asking, it waits for that and returns nil.
func (h *herds) lead(key dbKey) (done func()) {
	h.mu.Lock()
	if asked, ok := h.leading[key]; ok {
		h.mu.Unlock()
		<-asked
		return nil
	}
	defer h.mu.Unlock()
	if h.leading == nil {
		h.leading = map[dbKey]chan struct{}{}
	}
	asked := make(chan struct{})
	h.leading[key] = asked
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.leading, key)
		close(asked)
	}
}
