package monitor

// Subtract leaves what has been counted since an earlier call of Monitor.Totals, in
// all but ByFilter and the times of loads and waits.
func (t *Totals) Subtract(earlier *Totals) {
	for i, n := range earlier.Counts {
		t.Counts[i] -= n
	}
	for id := range earlier.ByCommand {
		from, to := &earlier.ByCommand[id], t.command(id)
		to.Failed, to.Rejected, to.Time = to.Failed-from.Failed, to.Rejected-from.Rejected, to.Time-from.Time
		for i, n := range from.Latency.Buckets {
			to.Latency.Buckets[i] -= n
		}
		to.Latency.Count, to.Latency.Sum = to.Latency.Count-from.Latency.Count, to.Latency.Sum-from.Latency.Sum
	}
	for code, n := range earlier.ByError {
		t.ByError[code] -= n
		if t.ByError[code] == 0 {
			delete(t.ByError, code)
		}
	}
	f := earlier.AllFilters
	t.AllFilters.add(FilterCounts{-f.Checks, -f.Rejections, -f.FalsePositives})
}
