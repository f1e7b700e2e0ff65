package metrics

import (
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/monitor"
)

const (
	shortestCommand, longestCommand = time.Microsecond << 4, time.Microsecond << 22 // 16 µs to 4 s
	shortestLoad, longestLoad       = time.Microsecond << 9, time.Microsecond << 26 // 0.5 ms to 67 s
)

func (f *Figures) traffic(s scrape) {
	for result, counter := range map[string]monitor.Counter{"hit": monitor.Hits, "miss": monitor.Misses, "absent": monitor.AbsentReads} {
		s.with("result", result).counter("reads", f.Counts[counter], "Keys read, by whether they had a value, had none, or were known not to exist.")
	}
	for _, reply := range f.Replies() {
		s.with("status", reply.Label).counter("replies", reply.N, "Replies to GETORLOCK.")
	}
	for code, n := range f.ByError {
		s.with("code", code).counter("errors", n, "Error replies.")
	}
	for i := range f.ByCommand {
		if stats := &f.ByCommand[i]; stats.Name != "" {
			s.with("command", stats.Name).histogram("command", &stats.Latency, shortestCommand, longestCommand, 4,
				"Time to answer a command and those pipelined with it, without time spent waiting for a key.")
		}
	}
	for kind, incidents := range f.Incidents {
		s := s.with("kind", diagnose.Kind(kind).String())
		s.flag("incident_active", incidents.Active, "Whether DIAGNOSE's verdict on the cluster includes this kind.")
		s.counter("incidents", incidents.Begun, "Times that DIAGNOSE's verdict on the cluster came to include this kind.")
	}
}

func (f *Figures) loads(s scrape) {
	s.counter("loads_granted", f.Counts[monitor.LoadsGranted], "Callers sent to the origin with a lock.")
	s.counter("plain_misses", f.Counts[monitor.PlainMisses], "Nulls returned to GET, MGET and GETEX, whose callers go to the origin without a lock.")
	s.counter("held_reads", f.Counts[monitor.HeldReads], "Plain reads that AUTO held back. Each counts as a hit or a miss when it is answered.")
	s.counter("load_failures", f.Counts[monitor.FailedLoads], "Loads that ended with UNLOCK FAILED.")
	s.counter("fills_refused", f.Counts[monitor.RefusedFills], "Fills whose token was no longer good.")
	s.counter("tag_invalidations", f.Counts[monitor.TagInvalidations], "Tags given to TAG.DEL and TAG.INVALIDATE, and calls of TAG.FLUSH.")
	s.counter("prefix_invalidations", f.Counts[monitor.Purges], "Calls of PREFIX.DEL and PREFIX.INVALIDATE that ran to their end.")
	s.counter("prefix_invalidated_keys", f.Counts[monitor.PurgedKeys], "Values that those calls deleted or made stale.")
	s.histogram("load", &f.LoadTime, shortestLoad, longestLoad, 2, "Time from a grant to its accepted fill.")
	s.counter("lock_contentions", f.Counts[monitor.Contended], "Reads that had no value to serve and found the lock taken.")
	s.gauge("waiters", float64(f.Waiters), "Connections that are waiting for a key.")
	s.histogram("wait", &f.WaitTime, shortestLoad, longestLoad, 2, "Time that GETORLOCK, or a read under AUTO, waited for another caller's load.")
	for _, saved := range f.Saved() {
		s.with("reason", saved.Label).counter("loads_saved", saved.N, "Reads that found no fresh value and were kept from the origin.")
	}
}

func (f *Figures) filters(s scrape) {
	seen := map[monitor.FilterName]bool{}
	for _, filter := range f.Inventory.Filters {
		name := monitor.FilterName{DB: filter.DB, Name: filter.Name[:min(len(filter.Name), meter.MaxKey)]}
		if seen[name] {
			continue // two series with the same labels would fail the scrape
		}
		seen[name] = true
		s := s.with("db", strconv.Itoa(filter.DB)).with("filter", commands.Quote(name.Name))
		s.flag("filter_missing", filter.Missing, "Whether a guard names this filter and it does not exist.")
		if filter.Missing {
			continue
		}
		s.flag("filter_incomplete", !filter.Gates(), "Whether the filter lets everything through until it is loaded again.")
		s.flag("filter_scalable", filter.Scales, "Whether the filter grows when it is full.")
		s.gauge("filter_items", float64(filter.Items), "Items in the filter.")
		s.gauge("filter_fill_ratio", filter.Fullness(), "Items in the filter, over its present capacity.")
		counts := f.Filter(name)
		s.counter("filter_checks", counts.Checks, "Questions put to the filter.")
		s.counter("filter_rejections", counts.Rejections, "Items that the filter ruled out.")
		s.counter("filter_false_positives", counts.FalsePositives, "Loads that the filter let through and that ended with FILLABSENT.")
	}
}

func (f *Figures) guards(s scrape) {
	for _, g := range f.Inventory.Guards {
		s := s.with("db", strconv.Itoa(g.DB)).with("prefix", commands.Quote(g.Prefix))
		s.counter("guard_loads_granted", g.Granted, "Loads granted under the guard, in the whole cluster.")
		s.counter("guard_load_failures", g.Failed, "Loads that failed under the guard, in the whole cluster.")
		for _, cause := range []cachestore.Cause{cachestore.Malformed, cachestore.Filtered, cachestore.Throttled, cachestore.Broken} {
			if n := g.Tally[cause].Load(); n > 0 {
				s.with("reason", monitor.CauseName(cause)).counter("guard_refusals", n, "Reads on this node that the guard kept from the origin.")
			}
		}
		if g.MaxLoads != 0 {
			s.gauge("guard_running_loads", float64(g.Running), "Loads that count against the guard's MAXLOADS.")
			s.gauge("guard_running_loads_limit", float64(g.MaxLoads), "The guard's MAXLOADS.")
		}
		if g.Rate != 0 {
			s.gauge("guard_recent_loads", float64(g.Recent), "Loads of the last second, which count against the guard's RATE.")
			s.gauge("guard_recent_loads_limit", float64(g.Rate), "The guard's RATE.")
		}
		if g.Breaker != 0 {
			s.flag("guard_breaker_open", g.Open, "Whether the guard lets only probes reach the origin.")
		}
	}
}

func (f *Figures) node(s scrape) {
	inv := f.Inventory
	s.with("version", f.Version).gauge("build_info", 1, "Corral's version.")
	s.gauge("clock_skew_seconds", f.Status.ClockSkew.Seconds(), "How far this node's clock is ahead of the cluster's time of day.")
	s.gauge("connections", float64(f.Connections), "Open client connections.")
	s.gauge("keys", float64(inv.Total().Keys), "Keys held, in all databases.")
	s.counter("keys_expired", inv.Counts.Expired, "Keys that expired. Every node counts them all.")
	s.counter("keys_evicted", inv.Counts.Evicted, "Keys that were evicted. Every node counts them all.")
	s.gauge("memory_used_bytes", float64(inv.Used), "Memory that counts against the limit.")
	s.gauge("memory_limit_bytes", float64(inv.Settings.MaxMemory), "The limit on stored data.")
}

func (f *Figures) disk(s scrape) {
	var disk syscall.Statfs_t
	if f.Dir != "" && syscall.Statfs(f.Dir, &disk) == nil {
		s.gauge("disk_free_bytes", float64(disk.Bavail)*float64(disk.Bsize), "Room on the file system of the data directory.")
		s.gauge("disk_size_bytes", float64(disk.Blocks)*float64(disk.Bsize), "The size of that file system.")
	}
}

func (f *Figures) raft(s scrape) {
	status := f.Status
	s.flag("raft_has_leader", status.Quorum, "Whether this node is in touch with a leader.")
	s.flag("raft_is_leader", status.Self().Leader, "Whether this node leads.")
	s.gauge("raft_term", float64(status.Term), "The present term.")
	s.gauge("raft_apply_lag_entries", float64(status.Committed-status.Applied), "Log entries known to be committed and not yet applied here.")
	s.counter("raft_elections", status.Elections, "Changes of leader that this node has seen.")
	s.counter("raft_differences", status.Differences, "Times that another member's checksum differed from this node's.")
	s.out <- prometheus.MustNewConstSummary(s.desc("raft_sync_duration_seconds", "Time to sync the log."), status.Syncs, status.SyncTime.Seconds(), nil)
	for _, m := range status.Members {
		if status.Self().Leader && !m.Self {
			s := s.with("member", m.ID).with("addr", commands.Quote(m.Addr))
			s.flag("raft_member_up", m.DownFor == 0, "Whether the leader can reach the member.")
			s.flag("raft_member_behind", m.Behind, "Whether the member cannot serve until it has caught up.")
			s.gauge("raft_member_lag_entries", float64(status.Lag(m)), "Committed log entries that the member lacks, as the leader sees it.")
		}
	}
}

func (f *Figures) security(s scrape) {
	s.counter("logins_failed", f.FailedLogins, "Logins that failed, on any port.")
	s.flag("reload_failed", f.Files.Refused, "Whether a file of passwords, users, secrets or TLS has changed to something that cannot be used.")
	if ends := f.Files.CertificateEnds; !ends.IsZero() {
		s.gauge("certificate_expiry_timestamp_seconds", float64(ends.Unix()), "When the certificate that clients are shown ends.")
	}
}
