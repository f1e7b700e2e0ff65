// Package signal has the small means by which a node's goroutines wake each other.
package signal

import (
	"context"
	"sync/atomic"
	"time"
)

// A Bell wakes one goroutine. A ring is kept until it is heard.
type Bell chan struct{}

// NewBell returns a silent bell.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Reset forgets a ring that was not heard.
func (b Bell) Reset() {
	select {
	case <-b:
	default:
	}
}

// A Broadcast wakes all who wait. While nobody does, firing is an atomic load.
type Broadcast struct{ next atomic.Pointer[chan struct{}] }

// Next returns a channel that the next Fire closes. Call it before looking at
// the state that is waited for.
func (b *Broadcast) Next() <-chan struct{} {
	for {
		if next := b.next.Load(); next != nil {
			return *next
		}
		if next := make(chan struct{}); b.next.CompareAndSwap(nil, &next) {
			return next
		}
	}
}

// Fire wakes those who wait now.
func (b *Broadcast) Fire() {
	if b.next.Load() == nil {
		return
	}
	if next := b.next.Swap(nil); next != nil {
		close(*next)
	}
}

// Until waits for done to report true, asking it after each Fire.
func (b *Broadcast) Until(ctx context.Context, done func() bool) error {
	for {
		next := b.Next()
		if done() {
			return nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A Horizon is a moment on the monotonic clock that can be read without a lock.
// It fires whenever it moves on.
type Horizon struct {
	Broadcast
	epoch time.Time
	at    atomic.Int64 // nanoseconds after epoch
}

// NewHorizon returns a horizon that covers nothing yet.
func NewHorizon() *Horizon {
	h := &Horizon{epoch: time.Now()}
	h.at.Store(int64(h.offset(time.Time{})))
	return h
}

func (h *Horizon) offset(t time.Time) time.Duration { return t.Sub(h.epoch) }

// Covers reports whether t is before the horizon.
func (h *Horizon) Covers(t time.Time) bool { return int64(h.offset(t)) < h.at.Load() }

// Time returns the horizon.
func (h *Horizon) Time() time.Time { return h.epoch.Add(time.Duration(h.at.Load())) }

// Set moves the horizon to t.
func (h *Horizon) Set(t time.Time) {
	h.at.Store(int64(h.offset(t)))
	h.Fire()
}

// Advance moves the horizon to t, if that is later.
func (h *Horizon) Advance(t time.Time) {
	for to := int64(h.offset(t)); ; {
		if at := h.at.Load(); to <= at || h.at.CompareAndSwap(at, to) {
			break
		}
	}
	h.Fire()
}

// Retreat moves the horizon to t, if that is earlier.
func (h *Horizon) Retreat(t time.Time) {
	if h.Covers(t) {
		h.Set(t)
	}
}

// Sleep waits for d, or until ctx is done.
func Sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
