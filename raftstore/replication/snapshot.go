package replication

import (
	"context"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// snapshotSilence is how long a snapshot's stream may pause.
const snapshotSilence = 2 * time.Second

// receiveSnapshot passes a snapshot to Raft, whose main loop reads it and can
// do nothing else meanwhile, not even vote. So it reads through a pipe, which
// is cut if the leader falls silent.
func (t *Transport) receiveSnapshot(rpc raft.RPC, req *raft.InstallSnapshotRequest) {
	if term, ok := t.promise.renew(req.Term, t.raft.CurrentTerm()); !ok || req.LastLogIndex <= t.local.Applied() {
		// Raft would install a repeated snapshot, and forget what followed it.
		_, err := io.Copy(io.Discard, rpc.Reader)
		rpc.Respond(&raft.InstallSnapshotResponse{Term: term, Success: ok}, err)
		return
	}
	stream, feed := io.Pipe()
	cut := func() { _ = feed.CloseWithError(io.ErrUnexpectedEOF) }
	defer context.AfterFunc(t.ctx, cut)()
	answer := make(chan raft.RPCResponse, 1)
	t.deliver(raft.RPC{Command: req, Reader: stream, RespChan: answer})

	_, err := io.Copy(feed, impatientReader{rpc.Reader, cut})
	_ = feed.CloseWithError(err)
	select {
	case response := <-answer:
		rpc.RespChan <- response
	case <-t.ctx.Done():
	}
}

type impatientReader struct {
	io.Reader
	giveUp func()
}

func (r impatientReader) Read(p []byte) (int, error) {
	defer time.AfterFunc(snapshotSilence, r.giveUp).Stop()
	return r.Reader.Read(p)
}
