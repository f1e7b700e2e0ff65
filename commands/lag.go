package commands

// Lag counts the committed entries that a member is not known to hold.
func (s Status) Lag(m Member) uint64 { return s.Committed - min(m.Match, s.Committed) }
