package replication

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// Raft tells an idle follower of a commit only after its CommitTimeout, which
// the follower's reads, writes and waiters would all pay. So the leader sends
// notices of its own: requests that hold nothing but the commit index.

// noticeDelay is how long word of a commit waits for an entry to travel with,
// unless the follower is known to be waiting for it.
const noticeDelay = time.Millisecond

// Announce tells the followers of what the leader has applied.
func (l *Leadership) Announce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.followers {
		l.wakeNotifier(f)
	}
}

// Expect notes that a follower is waiting for the commit of index.
func (l *Leadership) Expect(id raft.ServerID, index uint64) {
	l.withFollower(id, func(f *follower) {
		f.wanted = max(f.wanted, index)
		l.wakeNotifier(f)
	})
}

// sending notes a commit index that is about to travel with entries. Should that
// fail, Raft sends them again.
func (l *Leadership) sending(id raft.ServerID, commit uint64) {
	l.withFollower(id, func(f *follower) { f.told = max(f.told, commit) })
}

// safeCommit is the commit index that f can be given without a check of its log.
func (l *Leadership) safeCommit(f *follower) uint64 { return min(f.match, l.t.local.Applied()) }

func (l *Leadership) wakeNotifier(f *follower) {
	switch {
	case f.told >= l.safeCommit(f):
	case f.told < f.wanted:
		f.urgent.Send()
	default:
		f.pending.Send()
	}
}

func (l *Leadership) notify(ctx context.Context, f *follower) {
	delay := time.NewTimer(noticeDelay)
	defer delay.Stop()
	for {
		select {
		case <-f.urgent:
		case <-f.pending:
			l.mu.Lock()
			due := l.safeCommit(f)
			l.mu.Unlock()
			delay.Reset(noticeDelay)
			select {
			case <-f.urgent:
			case <-delay.C:
				l.tell(f, due)
				continue
			}
		case <-ctx.Done():
			return
		}
		l.tell(f, l.t.local.Applied())
	}
}

// tell sends a notice, unless the follower has learnt of due by now.
func (l *Leadership) tell(f *follower, due uint64) {
	l.mu.Lock()
	server, told, commit := f.Server, f.told, l.safeCommit(f)
	l.mu.Unlock()
	if told >= min(due, commit) {
		return
	}
	req := &raft.AppendEntriesRequest{RPCHeader: l.t.header(), Term: l.term, LeaderCommitIndex: commit}
	var resp raft.AppendEntriesResponse
	sent := time.Now()
	if l.t.appendEntries(server.ID, server.Address, req, &resp) == nil && resp.Success {
		l.answered(server.ID, sent, req, true)
	}
}
