package waiting

import "sync"

// Herds lets one connection at a time ask the log for a key's lock. The others wait for
// that, read again and find the lock taken, so that a herd costs one entry.
type Herds struct {
	asking sync.Map // from a dbKey to a channel that is closed once it has been answered
}

// Lead makes the caller the one who asks for key's lock, and returns what it must call
// afterwards. If another is asking, it waits for that and returns nil.
func (h *Herds) Lead(db int, key []byte) (done func()) {
	name, answered := dbKey{db, string(key)}, make(chan struct{})
	others, found := h.asking.LoadOrStore(name, answered)
	if found {
		<-others.(chan struct{})
		return nil
	}
	return func() {
		h.asking.Delete(name)
		close(answered)
	}
}
