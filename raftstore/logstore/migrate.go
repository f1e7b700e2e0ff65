package logstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

// openLayout opens what the folder holds. The file of contents decides: a migration writes
// it last, and only then removes Pebble's files.
func (s *Store) openLayout() error {
	names, err := s.folder.open()
	switch {
	case err != nil:
		return err
	case slices.Contains(names, contentsFile):
		if err := s.folder.remove(pebbleFile); err != nil {
			return err
		}
		s.layout, s.state, err = openSegments(s.folder)
	case slices.ContainsFunc(names, pebbleFile.MatchString):
		s.layout, s.state, err = openPebble(s.folder, s.fail)
	case slices.ContainsFunc(names, segmentFile.MatchString):
		err = fmt.Errorf("%w: the file %q is missing", errLost, contentsFile)
	}
	return err
}

// ensureLayout gives a new store its layout. That waits for the first write, since a
// node only learns its cluster's rules when it joins.
func (s *Store) ensureLayout() (err error) {
	switch {
	case s.layout != nil:
	case s.OldFormat():
		s.layout, _, err = openPebble(s.folder, s.fail)
	default:
		s.layout = newSegments(s.folder)
		err = s.layout.save(state{})
	}
	return err
}

// NeedsMigration reports whether the log is in Pebble, and no longer has to be.
func (s *Store) NeedsMigration() bool {
	s.using.RLock()
	defer s.using.RUnlock()
	if s.current().last == 0 { // the layout may be being chosen
		return false
	}
	_, old := s.layout.(*pebbleLog)
	return old && !s.OldFormat()
}

// Migrate moves the log from Pebble into segments, and drops the entries before from.
// Writes wait meanwhile. After an error the log is still in Pebble, and whole.
func (s *Store) Migrate(from uint64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	old, next, segments := s.layout, s.current(), newSegments(s.folder)
	next.edits++
	next.first = min(max(next.first, from), next.last)
	if err := copyLog(segments, old, next); err != nil {
		return errors.Join(err, segments.close(), s.folder.remove(segmentFile))
	}
	s.must(segments.save(next))
	s.using.Lock()
	s.layout = segments
	s.setState(next)
	s.using.Unlock()
	s.must(s.mark.set(next.position()))
	s.must(errors.Join(old.close(), s.folder.remove(pebbleFile)))
	return nil
}

// copyLog writes all entries into one segment, since to begin another would write the contents.
func copyLog(to *segments, from layout, held state) error {
	if held.first == 0 {
		return nil
	}
	if err := to.begin(held.first); err != nil {
		return err
	}
	for index := held.first; index <= held.last; index++ {
		var log raft.Log
		if err := from.read(index, &log); err != nil {
			return fmt.Errorf("entry %d: %w", index, err)
		}
		if err := to.write([]*raft.Log{&log}); err != nil {
			return err
		}
	}
	return to.sync()
}
