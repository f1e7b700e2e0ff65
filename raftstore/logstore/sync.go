package logstore

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A syncer runs syncs beside the appends that asked for them, and keeps the
// disk's statistics.
type syncer struct {
	mu       sync.Mutex
	changed  sync.Cond
	unsynced []uint64 // the first index of each append that waits for its sync
	stopped  bool
	running  sync.WaitGroup

	count, nanos atomic.Int64
	began        atomic.Pointer[time.Time] // of the sync in progress
}

func startSyncer(flush func()) *syncer {
	s := &syncer{}
	s.changed.L = &s.mu
	s.running.Go(func() { s.run(flush) })
	return s
}

func (s *syncer) run(flush func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.stopped || len(s.unsynced) > 0 {
		covered := len(s.unsynced)
		if covered == 0 {
			s.changed.Wait()
			continue
		}
		s.mu.Unlock()
		s.timed(flush)
		s.mu.Lock()
		s.unsynced = slices.Delete(s.unsynced, 0, covered)
		s.changed.Broadcast()
	}
}

func (s *syncer) request(index uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = append(s.unsynced, index)
	s.changed.Broadcast()
}

func (s *syncer) wait(index uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unsynced) > 0 && slices.Min(s.unsynced) <= index {
		s.changed.Wait()
	}
}

func (s *syncer) stop() {
	s.mu.Lock()
	s.stopped = true
	s.changed.Broadcast()
	s.mu.Unlock()
	s.running.Wait()
}

func (s *syncer) timed(write func()) {
	began := time.Now()
	s.began.Store(&began)
	write()
	s.began.CompareAndSwap(&began, nil)
	s.count.Add(1)
	s.nanos.Add(int64(time.Since(began)))
}

// Syncs returns how often appends were synced, and how long that took in all.
func (s *Store) Syncs() (uint64, time.Duration) {
	return uint64(s.disk.count.Load()), time.Duration(s.disk.nanos.Load())
}

// Stalled returns how long the sync in progress has taken, or 0.
func (s *Store) Stalled() time.Duration {
	if began := s.disk.began.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}
