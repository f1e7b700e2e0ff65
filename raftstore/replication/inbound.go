package replication

import (
	"context"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// screen checks each request from a peer before Raft sees it.
func (t *Transport) screen() {
	for {
		select {
		case rpc := <-t.NetworkTransport.Consumer():
			t.receive(rpc)
		case <-t.ctx.Done():
			return
		}
	}
}

// receive must not wait, or a request for a vote would be held up.
func (t *Transport) receive(rpc raft.RPC) {
	if req, ok := rpc.Command.(*raft.InstallSnapshotRequest); ok {
		t.running.Go(func() { t.receiveSnapshot(rpc, req) })
	} else if req, ok := rpc.Command.(*raft.AppendEntriesRequest); ok {
		t.receiveEntries(rpc, len(req.Entries) == MaxEntries)
	} else {
		t.admit(rpc)
	}
}

// receiveEntries keeps a request from waiting behind a snapshot once it has been checked.
// It would still hold entries that the snapshot covers, and Raft would put them into the
// log that it has just emptied.
func (t *Transport) receiveEntries(rpc raft.RPC, full bool) {
	if !full && t.installing.TryRLock() {
		defer t.installing.RUnlock()
		t.admit(rpc)
		return
	}
	t.running.Go(func() {
		t.awaitQueue()
		t.installing.RLock()
		defer t.installing.RUnlock()
		t.admit(rpc)
	})
}

func (t *Transport) admit(rpc raft.RPC) {
	if refusal := t.check(rpc.Command); refusal != nil {
		rpc.Respond(refusal, nil)
	} else {
		t.deliver(rpc)
	}
}

// check returns the answer to a request that Raft must not see, or nil.
func (t *Transport) check(command any) any {
	switch req := command.(type) {
	case *raft.AppendEntriesRequest:
		if term, ok := t.promise.renew(req.Term, t.raft.CurrentTerm()); !ok {
			return &raft.AppendEntriesResponse{Term: term}
		}
		skipApplied(req, t.local.Applied())
	case *raft.RequestPreVoteRequest:
		if !t.allowPreVote(req) {
			return &raft.RequestPreVoteResponse{Term: t.raft.CurrentTerm()}
		}
	case *raft.RequestVoteRequest:
		if !t.promise.allowVote(req.Term, req.LeadershipTransfer) {
			return &raft.RequestVoteResponse{Term: t.raft.CurrentTerm()}
		}
	}
	return nil
}

func (t *Transport) deliver(rpc raft.RPC) {
	select {
	case t.rpcs <- rpc:
	case <-t.ctx.Done():
	}
}

func unanswered(command any) raft.RPC {
	return raft.RPC{Command: command, RespChan: make(chan raft.RPCResponse, 1)}
}

// skipApplied cuts from a request what the node has applied, and so is known to
// match. Raft would look for it in the log, and if a snapshot has taken its
// place, ask for that snapshot again and again.
func skipApplied(req *raft.AppendEntriesRequest, applied uint64) {
	if req.PrevLogEntry <= applied {
		req.Entries = req.Entries[min(applied-req.PrevLogEntry, uint64(len(req.Entries))):]
		req.PrevLogEntry, req.PrevLogTerm = 0, 0
	}
}

// answerHeartbeat answers at once, so that a slow disk or a large snapshot on
// the followers does not cost the leader its place. That is safe because an
// answer claims nothing about the log: it only renews the promise.
func (t *Transport) answerHeartbeat(rpc raft.RPC) {
	req := rpc.Command.(*raft.AppendEntriesRequest)
	term, ok := t.promise.renew(req.Term, t.raft.CurrentTerm())
	rpc.Respond(&raft.AppendEntriesResponse{Term: term, Success: ok}, nil)
	if ok {
		select {
		case t.heartbeats <- unanswered(req):
		default:
		}
	}
}

func (t *Transport) relayHeartbeats() {
	for {
		select {
		case rpc := <-t.heartbeats:
			t.deliver(rpc)
		case <-t.ctx.Done():
			return
		}
	}
}

// snapshotSilence is how long a snapshot's stream may pause.
const snapshotSilence = 2 * time.Second

// receiveSnapshot passes a snapshot to Raft, whose main loop reads it and can
// do nothing else meanwhile, not even vote. So it reads through a pipe, which
// is cut if the leader falls silent.
func (t *Transport) receiveSnapshot(rpc raft.RPC, req *raft.InstallSnapshotRequest) {
	t.installing.Lock()
	defer t.installing.Unlock()
	needless := req.LastLogIndex <= t.local.Applied() || t.local.Holds(req.LastLogIndex, req.LastLogTerm)
	if term, ok := t.promise.renew(req.Term, t.raft.CurrentTerm()); !ok || needless {
		// Raft would install it, and drop the entries that follow it while it believes that it has them.
		t.running.Go(func() {
			_, err := io.Copy(io.Discard, rpc.Reader)
			rpc.Respond(&raft.InstallSnapshotResponse{Term: term, Success: ok}, err)
		})
		return
	}
	stream, feed := io.Pipe()
	cut := func() { _ = feed.CloseWithError(io.ErrUnexpectedEOF) }
	defer context.AfterFunc(t.ctx, cut)()
	answer := make(chan raft.RPCResponse, 1)
	t.deliver(raft.RPC{Command: req, Reader: stream, RespChan: answer})

	// After a cut, the copy goes on waiting for the silent leader, and must not keep the next one out.
	copied := make(chan struct{})
	t.running.Go(func() {
		defer close(copied)
		_, err := io.Copy(feed, impatientReader{rpc.Reader, cut})
		_ = feed.CloseWithError(err)
	})
	select {
	case response := <-answer:
		t.running.Go(func() {
			<-copied // the connection's reader is the transport's again once it has the response
			rpc.RespChan <- response
		})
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
