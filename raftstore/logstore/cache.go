package logstore

import (
	"slices"

	"github.com/hashicorp/raft"
)

// CachedEntries is enough for the followers that keep up.
const CachedEntries = 32

// lentMark is the Extensions of an entry whose data is only lent. It is not stored.
var lentMark = []byte("lent")

// Lent returns an entry for Raft's ApplyLog, whose data the caller may use again once the
// entry is applied. It stays out of the cache, so a follower would get it from the disk.
func Lent(data []byte) raft.Log { return raft.Log{Data: data, Extensions: lentMark} }

func isLent(log *raft.Log) bool { return len(log.Extensions) > 0 }

// A cachedLog keeps the last entries in memory, for the followers.
type cachedLog struct {
	*raft.LogCache
	uncached raft.LogStore
}

// ForRaft returns the log for Raft to use.
func (s *Store) ForRaft(role Role) (raft.LogStore, error) {
	log := &raftLog{Store: s, role: role}
	cache, err := raft.NewLogCache(CachedEntries, log)
	return cachedLog{cache, log}, err
}

func (l cachedLog) StoreLogs(logs []*raft.Log) error {
	if slices.ContainsFunc(logs, isLent) {
		return l.uncached.StoreLogs(logs)
	}
	return l.LogCache.StoreLogs(logs)
}
