package guards

import (
	"cmp"
	"slices"
)

// Loads reach the origin a little after their grants, some later than others.
// The extra time keeps the count within the rate where the origin takes it.
const rateWindow = 1_050

// starts counts the queries that have begun, for RATE.
type starts struct {
	total  uint64
	bursts []burst // oldest first, where the guard has RATE
}

// A burst is the starts of one millisecond.
type burst struct {
	at     int64
	before uint64 // the total until then
}

// add counts a start. Only one that is timed opens a burst.
func (s *starts) add(now int64, timed bool) {
	if n := len(s.bursts); timed && (n == 0 || s.bursts[n-1].at != now) {
		s.bursts = append(s.bursts[s.firstRecent(now):], burst{now, s.total})
	}
	s.total++
}

// recent counts the starts in the window that ends now.
func (s *starts) recent(now int64) int {
	if i := s.firstRecent(now); i < len(s.bursts) {
		return int(s.total - s.bursts[i].before)
	}
	return 0
}

func (s *starts) firstRecent(now int64) int {
	i, _ := slices.BinarySearchFunc(s.bursts, now-rateWindow+1, func(b burst, at int64) int { return cmp.Compare(b.at, at) })
	return i
}
