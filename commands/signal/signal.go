// Package signal has the small means by which a node's goroutines wake each other.
package signal

import (
	"context"
	"sync/atomic"
	"time"
)

// A Wakeup wakes one goroutine. If none is waiting, it is kept for the next.
type Wakeup chan struct{}

// NewWakeup returns a Wakeup that has not been sent.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Send never blocks.
func (w Wakeup) Send() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Reset forgets a wakeup that was not received.
func (w Wakeup) Reset() {
	select {
	case <-w:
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

// A Watermark is a moment on the monotonic clock that can be read without a lock.
// It fires whenever it moves on.
type Watermark struct {
	Broadcast
	epoch time.Time
	at    atomic.Int64 // nanoseconds after epoch
}

// NewWatermark returns a watermark that covers nothing yet.
func NewWatermark() *Watermark {
	w := &Watermark{epoch: time.Now()}
	w.at.Store(int64(w.offset(time.Time{})))
	return w
}

func (w *Watermark) offset(t time.Time) time.Duration { return t.Sub(w.epoch) }

// Covers reports whether t is before the watermark.
func (w *Watermark) Covers(t time.Time) bool { return int64(w.offset(t)) < w.at.Load() }

// Time returns the watermark.
func (w *Watermark) Time() time.Time { return w.epoch.Add(time.Duration(w.at.Load())) }

// Set moves the watermark to t.
func (w *Watermark) Set(t time.Time) {
	w.at.Store(int64(w.offset(t)))
	w.Fire()
}

// Advance moves the watermark to t, if that is later.
func (w *Watermark) Advance(t time.Time) {
	for to := int64(w.offset(t)); ; {
		if at := w.at.Load(); to <= at || w.at.CompareAndSwap(at, to) {
			break
		}
	}
	w.Fire()
}

// Retreat moves the watermark to t, if that is earlier.
func (w *Watermark) Retreat(t time.Time) {
	if w.Covers(t) {
		w.Set(t)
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
