package raftstore

import (
	"log/slog"
	"sync"
	"time"
)

// A logger is how the parts of a node reach the operator.
type logger struct {
	*slog.Logger
	fatal func(error) // Options.Fatal

	mu    sync.Mutex
	since time.Time
	said  map[string]bool
}

const (
	warnAgainAfter = 30 * time.Second
	maxWarnings    = 32 // in that time
)

// recurring warns of trouble that may come many times a second, without flooding the log.
func (l *logger) recurring(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > warnAgainAfter {
		l.since, l.said = time.Now(), map[string]bool{}
	}
	if text := err.Error(); !l.said[text] && len(l.said) < maxWarnings {
		l.said[text] = true
		l.Warn(text)
	}
}
