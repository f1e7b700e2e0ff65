package server

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/monitor"
)

func infoCommands() []local {
	return []local{declare("info", "[section [section ...]]", -1, 0, info, "Describes this node, in Redis's sections and one of Corral's.")}
}

// An infoFunc adds a line to a section.
type infoFunc func(name string, value any)

// figures are what the sections of one INFO share. Each is taken when first needed.
type figures struct {
	*Server
	reset     *baseline
	totals    func() *monitor.Totals
	inventory func() *inventory.Inventory
}

func info(c *conn, args [][]byte) error {
	s, reset := c.srv, c.srv.lastReset()
	f := figures{
		Server: s, reset: reset,
		totals:    sync.OnceValue(func() *monitor.Totals { return s.totalsSince(reset) }),
		inventory: sync.OnceValue(func() *inventory.Inventory { return inventory.Take(s.machine) }),
	}
	c.writeInfo(args, []infoSection{
		{"Server", s.infoServer},
		{"Clients", s.infoClients},
		{"Memory", f.infoMemory},
		{"Persistence", s.infoPersistence},
		{"Stats", f.infoStats},
		{"Replication", s.infoReplication},
		{"CPU", infoCPU},
		{"Commandstats", f.infoCommands},
		{"Errorstats", f.infoErrors},
		{"Cluster", func(add infoFunc) { add("cluster_enabled", 0) }},
		{"Corral", f.infoCorral},
		{"Keyspace", f.infoKeyspace},
	})
	return nil
}

type infoSection struct {
	title string
	write func(infoFunc)
}

// writeInfo writes the sections that INFO's arguments ask for.
func (c *conn) writeInfo(args [][]byte, all []infoSection) {
	wants := func(names ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return slices.Contains(names, strings.ToLower(string(arg))) })
	}
	var sections []string
	for _, section := range all {
		byDefault := section.title != "Commandstats" && (len(args) == 1 || wants("default"))
		if byDefault || wants("all", "everything", strings.ToLower(section.title)) {
			text := fmt.Appendf(nil, "# %s\r\n", section.title)
			section.write(func(name string, value any) { text = fmt.Appendf(text, "%s:%v\r\n", name, value) })
			sections = append(sections, string(text))
		}
	}
	c.out.Verbatim(strings.Join(sections, "\r\n"))
}

func (s *Server) infoServer(add infoFunc) {
	_, port := splitAddr(s.backend.Status().Self().Addr)
	add("redis_version", redisVersion)
	add("corral_version", s.config.Version)
	add("redis_mode", "standalone")
	add("os", runtime.GOOS+" "+runtime.GOARCH)
	add("arch_bits", 64)
	add("process_id", os.Getpid())
	add("run_id", s.runID)
	add("tcp_port", port)
	add("server_time_usec", time.Now().UnixMicro())
	add("uptime_in_seconds", int(s.uptime()/time.Second))
	add("uptime_in_days", int(s.uptime()/(24*time.Hour)))
}

func (s *Server) infoClients(add infoFunc) {
	add("connected_clients", len(s.connections()))
	add("maxclients", s.config.MaxClients)
	add("blocked_clients", s.waiting.Len())
	add("tracking_clients", s.data.tracking.count.Load())
}

func (f figures) infoMemory(add infoFunc) {
	inv := f.inventory()
	bytes := func(name string, n int64) {
		add(name, n)
		add(name+"_human", humanBytes(n))
	}
	bytes("used_memory", inv.Used)
	if rss, known := residentMemory(); known {
		bytes("used_memory_rss", rss)
	}
	bytes("maxmemory", inv.Settings.MaxMemory)
	add("maxmemory_policy", f.policyName(inv.Settings.Evict))
}

// humanBytes is in Redis's form, which tools parse.
func humanBytes(n int64) string {
	size, unit := float64(n), 0
	for ; size >= 1024; size /= 1024 {
		unit++
	}
	if unit == 0 {
		return fmt.Sprint(n, "B")
	}
	return fmt.Sprintf("%.2f%c", size, "BKMGTPE"[unit])
}

func (s *Server) infoPersistence(add infoFunc) {
	add("loading", either(s.backend.Status().Phase == commands.Loading, "1", "0"))
	add("rdb_bgsave_in_progress", 0)
	add("aof_enabled", either(s.config.Dir != "", "1", "0"))
	add("aof_rewrite_in_progress", 0)
}

func (f figures) infoStats(add infoFunc) {
	counts := &f.totals().Counts
	add("total_connections_received", f.accepted.Load()-f.reset.accepted)
	add("total_commands_processed", counts[monitor.Commands])
	add("instantaneous_ops_per_sec", int64(f.monitor.CommandRate()))
	add("total_net_input_bytes", counts[monitor.BytesIn])
	add("total_net_output_bytes", counts[monitor.BytesOut])
	add("rejected_connections", f.rejected.Load()-f.reset.rejected)
	add("pubsub_channels", f.data.hub.distinct(channels))
	add("pubsub_patterns", f.data.hub.distinct(patterns))
	add("pubsubshard_channels", f.data.hub.distinct(shardChannels))
	add("tracking_total_keys", f.data.tracking.keys())
	add("expired_keys", f.inventory().Counts.Expired-f.reset.store.Expired)
	add("evicted_keys", f.inventory().Counts.Evicted-f.reset.store.Evicted)
	add("keyspace_hits", counts[monitor.Hits])
	add("keyspace_misses", counts[monitor.Misses]+counts[monitor.AbsentReads])
	add("total_error_replies", counts[monitor.Errors])
}

func (f figures) infoCommands(add infoFunc) {
	for id, stats := range f.totals().ByCommand {
		if calls := stats.Latency.Count; calls+stats.Rejected > 0 {
			micros := stats.Time.Microseconds()
			add("cmdstat_"+f.data.table.All[id].Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				calls, micros, float64(micros)/float64(max(calls, 1)), stats.Rejected, stats.Failed))
		}
	}
}

func (f figures) infoErrors(add infoFunc) {
	byCode := f.totals().ByError
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		add("errorstat_"+code, fmt.Sprint("count=", byCode[code]))
	}
}

func (f figures) infoCorral(add infoFunc) {
	totals, census := f.totals(), f.inventory().Total()
	for _, reply := range totals.Replies() {
		add("replies_"+strings.ToLower(reply.Label), reply.N)
	}
	add("loads_granted", totals.Counts[monitor.LoadsGranted])
	add("loads_filled", totals.Counts[monitor.Fills])
	add("loads_failed", totals.Counts[monitor.FailedLoads])
	add("fills_refused", totals.Counts[monitor.RefusedFills])
	add("plain_misses", totals.Counts[monitor.PlainMisses])
	add("lock_contentions", totals.Counts[monitor.Contended])
	for _, saved := range totals.Saved() {
		add("loads_saved_by_"+saved.Label, saved.N)
	}
	add("absent_markers", census.Markers)
	add("load_records", census.Loads)
	add("guards", census.Guards)
	f.infoFilters(add)
	for kind, incidents := range f.monitor.Incidents() {
		add("incident_"+diagnose.Kind(kind).String(), either(incidents.Active, "1", "0"))
	}
	add("rules", f.machine.Rules())
	status := f.backend.Status()
	add("clock_skew_ms", status.ClockSkew.Milliseconds())
	add("log_time_offset_ms", f.machine.Clock().Offset())
	infoRaft(status, add)
}

func (f figures) infoFilters(add infoFunc) {
	counts := f.totals().AllFilters
	add("filter_checks", counts.Checks)
	add("filter_rejections", counts.Rejections)
	add("filter_false_positives", counts.FalsePositives)
	open := slices.DeleteFunc(slices.Clone(f.inventory().Filters), func(filter inventory.Filter) bool { return filter.Gates() })
	add("incomplete_filters", len(open))
	for i, filter := range open {
		add(fmt.Sprint("incomplete_filter", i), fmt.Sprintf("%s in database %d is %s (%s); load it with: %s",
			commands.Quote(filter.Name), filter.DB, filter.State(), filter.Trouble(), filter.Cure()))
	}
}

func infoRaft(status commands.Status, add infoFunc) {
	add("raft_term", status.Term)
	add("raft_committed", status.Committed)
	add("raft_applied", status.Applied)
	add("raft_elections", status.Elections)
	add("raft_snapshots", status.Snapshots)
}

func (f figures) infoKeyspace(add infoFunc) {
	for i, census := range f.inventory().Databases {
		if census.Keys > 0 {
			add(fmt.Sprint("db", i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", census.Keys, census.Expiring))
		}
	}
}
