package commands

// A View says how far a read can rely on this node's state, and what may be answered if
// it cannot. The zero View is that of a log entry, which is always current.
type View struct {
	Quorum Quorum
	// AtLogTime judges deadlines by the log's time alone, and not by the node's clock.
	// It is for a read that follows a tick or a write, when the two are as good as equal.
	AtLogTime bool
	// AcceptsOld is the client's consent, by READONLY, to a state that may be behind.
	AcceptsOld bool
	// ServesStale is the operator's consent, by --stale-without-quorum, to stale values.
	ServesStale bool
	// NoHold has AUTO answer a miss at once.
	NoHold bool
}

// Quorum is what a node has found out, for one batch of commands, from its cluster.
type Quorum uint8

const (
	// Confirmed means that the node holds every write that was acknowledged before the
	// commands arrived.
	Confirmed Quorum = iota
	// Unasked means that the node has not tried to confirm that.
	Unasked
	// Lost means that it has tried, and reached no leader.
	Lost
)

// Current reports whether the state holds every acknowledged write.
func (v View) Current() bool { return v.Quorum == Confirmed }

// CutOff reports whether the client needs a current state and cannot have one. Only a
// Fallback command runs then.
func (v View) CutOff() bool { return v.Quorum == Lost && !v.AcceptsOld }
