// Package reload keeps what is in force in step with the files that it was read from.
//
// It reads the files again and again by their names, and compares what they hold. That works
// where notifications and modification times do not: Kubernetes replaces a secret by turning a
// link further up the path, and a network's file system tells of nothing.
package reload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile   = 4 << 20
	lookEvery = 500 * time.Millisecond

	// Half of a file can be valid, and give rights that the rest takes back. So a change must
	// stand still for settleTime, or for cutSettleTime if a file has lost its last newline.
	settleTime    = time.Second
	cutSettleTime = 5 * time.Second
)

// A Source is some files that only make sense together, such as a certificate and its key.
type Source struct {
	name  string
	paths []string
	apply func(texts []string) error
	log   *slog.Logger

	mu      sync.Mutex
	once    []bool   // by path: it is a pipe or the like, which cannot be read again
	inForce []string // by path
	seen    reading
	since   time.Time // from when the files have held what was seen
	tried   bool      // that has been applied, or refused
	refusal error     // why it was refused
}

// TooEarly is an error for apply to return. It is given the same texts again when the time has come.
type TooEarly struct{ Until time.Time }

func (e TooEarly) Error() string {
	return "it is not valid before " + e.Until.UTC().Format(time.RFC3339) + ", and will be taken then"
}

// A reading is what the files held at one time, or why they could not be read.
type reading struct {
	texts []string
	err   error
}

func (r reading) equal(other reading) bool {
	return slices.Equal(r.texts, other.texts) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// A Watcher looks after sources. They must all be added before it runs.
type Watcher struct {
	Log     *slog.Logger
	sources []*Source
}

// Add reads files, and gives apply their texts: now, and whenever they have changed. An empty
// path has an empty text. If apply fails it must leave things as they were.
func (w *Watcher) Add(name string, paths []string, apply func(texts []string) error) (*Source, error) {
	s := &Source{name: name, paths: paths, apply: apply, log: w.Log, inForce: make([]string, len(paths)), once: make([]bool, len(paths))}
	s.seen = s.read()
	if err := s.try(); err != nil {
		return nil, err
	}
	for i, path := range paths {
		info, err := os.Stat(path)
		s.once[i] = err == nil && !info.Mode().IsRegular()
	}
	if strings.Join(paths, "") != "" {
		w.sources = append(w.sources, s)
	}
	return s, nil
}

// Run follows the files until ctx ends. A signal has them all read at once.
func (w *Watcher) Run(ctx context.Context, signals <-chan os.Signal) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			for _, s := range w.sources {
				s.look(time.Now())
			}
		case <-signals:
			for _, s := range w.sources {
				_ = s.Reload() // it is logged
			}
		case <-ctx.Done():
			return
		}
	}
}

// Refused reports whether the files of some source hold what could not be put in force.
func (w *Watcher) Refused() bool {
	return slices.ContainsFunc(w.sources, func(s *Source) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.refusal != nil
	})
}

// Reload applies what the files hold now.
func (s *Source) Reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = s.read()
	return s.tryAndLog()
}

func (s *Source) look(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if latest := s.read(); !latest.equal(s.seen) {
		s.seen, s.since, s.tried = latest, now, false
	}
	var early TooEarly
	isDue := !s.tried || errors.As(s.refusal, &early) && !now.Before(early.Until)
	if isDue && now.Sub(s.since) >= s.timeToSettle() {
		_ = s.tryAndLog()
	}
}

func (s *Source) timeToSettle() time.Duration {
	for i, text := range s.seen.texts {
		if strings.HasSuffix(s.inForce[i], "\n") && !strings.HasSuffix(text, "\n") {
			return cutSettleTime
		}
	}
	return settleTime
}

func (s *Source) tryAndLog() error {
	err := s.try()
	if err != nil {
		s.log.Error("cannot reload the "+s.name+": the old stays in force", "error", err)
	} else {
		s.log.Info("reloaded the " + s.name)
	}
	return err
}

func (s *Source) try() error {
	err := s.seen.err
	if err == nil {
		err = s.apply(s.seen.texts)
	}
	if err == nil {
		s.inForce = s.seen.texts
	}
	s.tried, s.refusal = true, err
	return err
}

func (s *Source) read() reading {
	texts := slices.Clone(s.inForce)
	for i, path := range s.paths {
		if path == "" || s.once[i] {
			continue
		}
		var err error
		texts[i], err = ReadText(path)
		if err != nil {
			return reading{err: err}
		}
	}
	return reading{texts: texts}
}

// ReadText returns what a small file holds, without its byte order mark.
func ReadText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err == nil && len(text) > maxFile {
		err = fmt.Errorf("%s is over the limit of 4 MiB", path)
	}
	return string(text), err
}
