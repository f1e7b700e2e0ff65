package raftstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/entry"
)

// An image is the content of a snapshot: the magic, a byte for the format, four
// for the length of the preface, the preface as JSON, the fragments that it
// counts, and the machine's stream.
type image struct {
	preface preface
	state   *machine.Snapshot
}

const magic = "CORRAL"

// A preface is the replicated state that lies outside the machine.
type preface struct {
	Applied uint64                  `json:"applied"`
	Origins map[uint64]origin       `json:"origins"`
	Members map[string]entry.Member `json:"members"`
	Partial entry.Joiner            `json:"partial"`
}

// Snapshot captures the state, to be written beside later entries.
func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	p := preface{Applied: f.applied.Load(), Origins: maps.Clone(f.origins), Members: *f.members.Load(), Partial: f.partial}
	return pacedImage{&image{p, f.machine.Snapshot()}, f}, nil
}

// Restore installs a leader's snapshot, which is safely on this node's disk by now. The
// old state goes first, so that the node needs memory for only one. That leaves nothing
// to go on with after a failure.
func (f *fsm) Restore(r io.ReadCloser) error {
	began := time.Now()
	f.log.Info("loading a snapshot from the leader")
	f.machine.Drop()
	debug.FreeOSMemory()
	if err := f.load(r); err != nil {
		f.log.fatal(withCure(fmt.Errorf("the leader's snapshot in %s: %w", f.storage.dir.Snapshots(), err)))
	}
	f.log.Info("done loading the snapshot", "took", time.Since(began).Round(time.Millisecond))
	return nil
}

// load replaces the state with a snapshot's.
func (f *fsm) load(r io.Reader) error {
	p, err := readPreface(r)
	if err != nil {
		return err
	}
	if err := f.machine.Restore(r); err != nil {
		return err
	}
	f.origins, f.partial = p.Origins, p.Partial
	f.members.Store(&p.Members)
	f.backlog.Store(0)
	f.work.Store(0)
	f.advance(p.Applied)
	f.outbox.Restored(f.origins[f.outbox.Origin].Seq)
	f.view.Changed.Fire()
	return nil
}

func (im *image) Persist(sink raft.SnapshotSink) error {
	body, _ := json.Marshal(im.preface)
	format := byte(datadir.FormatFor(im.state.Rules()))
	head := binary.LittleEndian.AppendUint32(append([]byte(magic), format), uint32(len(body)))
	for _, piece := range append(entry.Rope{head, body}, im.preface.Partial.Data...) {
		if _, err := sink.Write(piece); err != nil {
			return err
		}
	}
	_, err := im.state.WriteTo(sink)
	return err
}

func (im *image) Release() { im.state.Release() }

// readPreface reads no further than the start of the machine's stream.
func readPreface(r io.Reader) (preface, error) {
	var head [len(magic) + 5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil || string(head[:len(magic)]) != magic {
		return preface{}, errors.New("it was not written by Corral")
	}
	if err := datadir.CheckFormat("it", int(head[len(magic)])); err != nil {
		return preface{}, err
	}
	body, err := readExactly(r, uint64(binary.LittleEndian.Uint32(head[len(magic)+1:])))
	if err != nil {
		return preface{}, err
	}
	var p preface
	if json.Unmarshal(body, &p) != nil || p.Origins == nil || p.Members == nil {
		return preface{}, errDamaged
	}
	fragments, err := readExactly(r, p.Partial.Size)
	p.Partial.Data = entry.Rope{fragments}
	return p, err
}

var errDamaged = errors.New("it is damaged or cut short")

// readExactly allocates as the bytes arrive, so a false size costs nothing.
func readExactly(r io.Reader, size uint64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && uint64(len(data)) != size {
		err = errDamaged
	}
	return data, err
}

// A busy node writes a snapshot for a stint at a time, and then rests.
const (
	stint = time.Millisecond
	rest  = 3 * stint
)

// A pacedImage gives way to the node's other work. While all of Go's processors are
// busy it looks at the network only every 10 ms, and a read on a follower takes
// several such looks.
type pacedImage struct {
	*image
	fsm *fsm
}

func (im pacedImage) Persist(sink raft.SnapshotSink) error {
	return im.image.Persist(&pacedSink{SnapshotSink: sink, fsm: im.fsm})
}

type pacedSink struct {
	raft.SnapshotSink
	fsm *fsm

	written int64
	backlog int64 // the log's growth, at the end of the last stint
	resumed time.Time
}

// Write rests only while entries arrive, and only while the snapshot grows twice as fast
// as the log, which bounds the disk. It fails at a shutdown, which would otherwise wait,
// and once the state is dropped, which the snapshot would keep in memory.
func (w *pacedSink) Write(p []byte) (int, error) {
	if err := w.fsm.ctx.Err(); err != nil {
		return 0, err
	}
	if w.fsm.machine.Loading() {
		return 0, errors.New("a later one has arrived from the leader")
	}
	w.written += int64(len(p))
	if time.Since(w.resumed) > stint {
		backlog := w.fsm.backlog.Load()
		if backlog != w.backlog && 2*backlog < w.written {
			time.Sleep(rest)
		}
		w.backlog, w.resumed = backlog, time.Now()
	}
	return w.SnapshotSink.Write(p)
}
