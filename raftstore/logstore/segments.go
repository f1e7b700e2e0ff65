package logstore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sort"
	"sync"

	"github.com/hashicorp/raft"
)

// segmentSize is the size from which a segment takes no more entries.
var segmentSize int64 = 16 << 20

// minSpares is how many files are kept for later segments, however little growth is expected.
const minSpares = 4

var segmentFile = regexp.MustCompile(`^entries-[0-9a-f]+\.log$`)

// segments is the layout that writes each entry once. No segment is ever rewritten: after
// a restart, or when the log's end is dropped, the next entry begins a new one.
type segments struct {
	folder folder
	spares []string // files that the contents do not name

	syncing sync.Mutex // held to change the tail, and by sync
	tail    *tail      // nil while no segment takes entries

	mu       sync.Mutex // held to change the list of segments or their offsets, and by read
	contents contents
}

func newSegments(f folder) *segments { return &segments{folder: f} }

func openSegments(f folder) (layout, state, error) {
	l := newSegments(f)
	c := &l.contents
	if err := c.read(f); err != nil {
		return nil, state{}, err
	}
	if c.Growing {
		if err := l.recount(c.Segments[len(c.Segments)-1]); err != nil {
			return nil, state{}, err
		}
	}
	c.Segments = slices.DeleteFunc(c.Segments, func(s *segment) bool { return s.Count == 0 })
	held := state{edits: c.Edits, records: c.Records}
	if len(c.Segments) > 0 {
		last := c.Segments[len(c.Segments)-1]
		held.first, held.last = max(c.First, c.Segments[0].First), last.First+last.Count-1
	}
	return l, held, l.findSpares()
}

// recount finds the end of the segment that was being written. The process may have died
// before a sync, and what it finds now must not be lost later.
func (l *segments) recount(s *segment) error {
	file, err := l.folder.fs.Open(l.folder.path(s.File))
	if err != nil {
		return err
	}
	defer file.Close()
	if s.offsets, err = s.scan(file); err != nil {
		return err
	}
	found := uint64(len(s.offsets))
	if found < s.Count {
		return fmt.Errorf("%w: entry %d is missing", errLost, s.First+found)
	}
	s.Count = found
	return file.SyncData()
}

func (l *segments) findSpares() error {
	names, err := l.folder.fs.List(l.folder.dir)
	used := map[string]bool{}
	for _, s := range l.contents.Segments {
		used[s.File] = true
	}
	l.spares = slices.DeleteFunc(names, func(name string) bool { return used[name] || !segmentFile.MatchString(name) })
	return err
}

func (l *segments) append(logs []*raft.Log) error {
	if l.tail == nil || l.tail.end >= segmentSize {
		if err := l.begin(logs[0].Index); err != nil {
			return err
		}
		if err := l.commit(); err != nil {
			return err
		}
	}
	return l.write(logs)
}

// begin starts a segment, in a spare file if there is one.
func (l *segments) begin(first uint64) (err error) {
	if err := errors.Join(l.sync(), l.close()); err != nil {
		return err
	}
	s := &segment{File: fmt.Sprintf("entries-%016x.log", rand.Uint64()), Salt: rand.Uint32(), First: first, offsets: []int64{}}
	if len(l.spares) > 0 {
		s.File, l.spares = l.spares[0], l.spares[1:]
	}
	l.syncing.Lock()
	l.tail, err = openTail(l.folder, s)
	l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.contents.Segments = append(l.contents.Segments, s)
	return err
}

func (l *segments) write(logs []*raft.Log) error {
	s := l.tail.segment
	offsets, err := l.tail.write(logs, s.offsets)
	l.mu.Lock()
	defer l.mu.Unlock()
	s.offsets, s.Count = offsets, uint64(len(offsets))
	return err
}

func (l *segments) sync() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.tail == nil {
		return nil
	}
	return l.tail.file.SyncData()
}

// commit writes the contents. All the entries that they count must be durable.
func (l *segments) commit() error {
	l.contents.Growing = l.tail != nil
	return l.contents.write(l.folder)
}

func (l *segments) save(next state) error {
	if err := l.sync(); err != nil {
		return err
	}
	if l.tail != nil && l.tail.segment.First+l.tail.segment.Count != next.last+1 {
		if err := l.close(); err != nil {
			return err
		}
	}
	l.keep(next)
	if err := l.commit(); err != nil {
		return err
	}
	return l.trimSpares(max(minSpares, int(next.growth/segmentSize)))
}

// keep changes the contents to a state.
func (l *segments) keep(next state) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.contents
	c.Edits, c.Records, c.First = next.edits, next.records, next.first
	c.Segments = slices.DeleteFunc(c.Segments, func(s *segment) bool { return s.First > next.last || s.First+s.Count <= next.first })
	for _, s := range c.Segments {
		s.Count = min(s.Count, next.last+1-s.First)
	}
}

func (l *segments) trimSpares(kept int) error {
	err := l.findSpares()
	for err == nil && len(l.spares) > kept {
		err = l.folder.fs.Remove(l.folder.path(l.spares[0]))
		l.spares = l.spares[1:]
	}
	return err
}

// read holds no lock while it uses the file. If that is given to another segment
// meanwhile, the checksum fails.
func (l *segments) read(index uint64, log *raft.Log) error {
	s, offsets := l.find(index)
	if s == nil {
		return errLost
	}
	file, err := l.folder.fs.Open(l.folder.path(s.File))
	if err != nil {
		return asLoss(err)
	}
	defer file.Close()
	if offsets == nil {
		if offsets, err = s.scan(file); err != nil {
			return err
		}
		l.mu.Lock()
		s.offsets = offsets
		l.mu.Unlock()
	}
	if index-s.First >= uint64(len(offsets)) {
		return errLost
	}
	*log, err = s.readAt(file, offsets[index-s.First], index)
	return err
}

func (l *segments) find(index uint64) (*segment, []int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.contents.Segments
	after := sort.Search(len(all), func(i int) bool { return all[i].First > index })
	if after == 0 {
		return nil, nil
	}
	return all[after-1], all[after-1].offsets
}

// close ends the last segment.
func (l *segments) close() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.tail == nil {
		return nil
	}
	file := l.tail.file
	l.tail = nil
	return file.Close()
}
