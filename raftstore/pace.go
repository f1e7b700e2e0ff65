package raftstore

import (
	"time"

	"github.com/hashicorp/raft"
)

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
// as the log, which bounds the disk. It fails at a shutdown, which would otherwise wait.
func (w *pacedSink) Write(p []byte) (int, error) {
	if err := w.fsm.ctx.Err(); err != nil {
		return 0, err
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
