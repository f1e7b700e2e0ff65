package cachestore

import "github.com/corral-cache/corral/cachestore/rules"

// The leader makes room for a write by the size of its payload. A short command that allocates
// much, such as a new filter, would go far over the limit, and others would be refused until
// eviction had caught up. So such a command reserves its bytes instead of running, and is sent
// again until the leader has evicted enough.

const (
	// A command need not reserve less than this, nor what passes the limit by only a share.
	// That share lets it run although other writers keep taking some of its room.
	leastReserved = 1 << 20
	excessShare   = 32
	// reservationStep is the most that one entry evicts for it, so that readers get their turns.
	reservationStep = 4 << 20
	// reservationTime is how many milliseconds a reservation lasts unless it is renewed.
	reservationTime = 1000
)

// A reservation is the largest that is waiting. It only guides the choice of victims, so
// no snapshot holds it.
type reservation struct{ bytes, until int64 }

// Reserve reports whether a command has to wait for eviction before it allocates size bytes.
// It does not if there can be no room, and should then be refused.
func (s *Store) Reserve(size int64) (wait bool) {
	limit := s.Settings.MaxMemory
	if size < leastReserved || limit == 0 || s.rules < rules.V2 {
		return false
	}
	wait = s.Used()+size > limit+limit/excessShare && s.Unevictable()+size < limit
	if size >= s.reserved() {
		s.reservation = reservation{}
		if wait {
			s.reservation = reservation{size, s.Now() + reservationTime}
		}
	}
	return wait
}

// reserved returns the bytes that eviction should keep free.
func (s *Store) reserved() int64 {
	if s.Now() >= s.reservation.until {
		return 0
	}
	return s.reservation.bytes
}
