package admin

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/monitor"
)

// InfoCommands has INFO alone.
var InfoCommands = []local.Command[*Client]{local.Declare("info", "[section [section ...]]", -1, 0, info, "Describes this node, in Redis's sections and one of Corral's.")}

// An InfoFunc adds a line to a section.
type InfoFunc func(name string, value any)

// figures are what the sections of one INFO share. Each is taken when first needed.
type figures struct {
	*Node
	table     *commands.Table
	reset     *baseline
	totals    func() *monitor.Totals
	inventory func() *inventory.Inventory
}

func info(c *Client, args [][]byte) error {
	n, reset := c.node, c.node.lastReset()
	f := figures{
		Node: n, table: c.Table, reset: reset,
		totals:    sync.OnceValue(func() *monitor.Totals { return n.totalsSince(reset) }),
		inventory: sync.OnceValue(func() *inventory.Inventory { return inventory.Take(n.Machine) }),
	}
	c.WriteInfo(args, []InfoSection{
		{"Server", n.infoServer},
		{"Clients", n.infoClients},
		{"Memory", f.infoMemory},
		{"Persistence", n.infoPersistence},
		{"Stats", f.infoStats},
		{"Replication", n.infoReplication},
		{"CPU", infoCPU},
		{"Commandstats", f.infoCommands},
		{"Errorstats", f.infoErrors},
		{"Cluster", func(add InfoFunc) { add("cluster_enabled", 0) }},
		{"Corral", f.infoCorral},
		{"Keyspace", f.infoKeyspace},
	})
	return nil
}

// An InfoSection is a part of the reply to INFO.
type InfoSection struct {
	Title string
	Write func(InfoFunc)
}

// WriteInfo writes the sections that INFO's arguments ask for.
func (c *Client) WriteInfo(args [][]byte, all []InfoSection) {
	wants := func(names ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return slices.Contains(names, strings.ToLower(string(arg))) })
	}
	var sections []string
	for _, section := range all {
		byDefault := section.Title != "Commandstats" && (len(args) == 1 || wants("default"))
		if byDefault || wants("all", "everything", strings.ToLower(section.Title)) {
			text := fmt.Appendf(nil, "# %s\r\n", section.Title)
			section.Write(func(name string, value any) { text = fmt.Appendf(text, "%s:%v\r\n", name, value) })
			sections = append(sections, string(text))
		}
	}
	c.Out.Verbatim(strings.Join(sections, "\r\n"))
}

func (n *Node) infoServer(add InfoFunc) {
	_, port := SplitAddr(n.Backend.Status().Self().Addr)
	add("redis_version", local.RedisVersion)
	add("corral_version", n.Version)
	add("redis_mode", "standalone")
	add("os", runtime.GOOS+" "+runtime.GOARCH)
	add("arch_bits", 64)
	add("process_id", os.Getpid())
	add("run_id", n.RunID)
	add("tcp_port", port)
	add("server_time_usec", time.Now().UnixMicro())
	add("uptime_in_seconds", int(time.Since(n.Started)/time.Second))
	add("uptime_in_days", int(time.Since(n.Started)/(24*time.Hour)))
}

func (n *Node) infoClients(add InfoFunc) {
	conns := n.Connections()
	add("connected_clients", conns.Open)
	add("maxclients", n.MaxClients)
	add("blocked_clients", conns.Blocked)
	add("tracking_clients", n.Hub.Stats().Trackers)
}

func (f figures) infoMemory(add InfoFunc) {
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

func (n *Node) infoPersistence(add InfoFunc) {
	add("loading", local.Either(n.Backend.Status().Phase == commands.Loading, "1", "0"))
	add("rdb_bgsave_in_progress", 0)
	add("aof_enabled", local.Either(n.Dir != "", "1", "0"))
	add("aof_rewrite_in_progress", 0)
}

func (f figures) infoStats(add InfoFunc) {
	counts, conns, pushes := &f.totals().Counts, f.Connections(), f.Hub.Stats()
	add("total_connections_received", conns.Accepted-f.reset.conns.Accepted)
	add("total_commands_processed", counts[monitor.Commands])
	add("instantaneous_ops_per_sec", int64(f.Monitor.CommandRate()))
	add("total_net_input_bytes", counts[monitor.BytesIn])
	add("total_net_output_bytes", counts[monitor.BytesOut])
	add("rejected_connections", conns.Rejected-f.reset.conns.Rejected)
	add("pubsub_channels", pushes.Names[pubsub.Channel])
	add("pubsub_patterns", pushes.Names[pubsub.Pattern])
	add("pubsubshard_channels", pushes.Names[pubsub.ShardChannel])
	add("tracking_total_keys", pushes.TrackedKeys)
	add("expired_keys", f.inventory().Counts.Expired-f.reset.store.Expired)
	add("evicted_keys", f.inventory().Counts.Evicted-f.reset.store.Evicted)
	add("keyspace_hits", counts[monitor.Hits])
	add("keyspace_misses", counts[monitor.Misses]+counts[monitor.AbsentReads])
	add("total_error_replies", counts[monitor.Errors])
}

func (f figures) infoCommands(add InfoFunc) {
	for id, stats := range f.totals().ByCommand {
		if calls := stats.Latency.Count; calls+stats.Rejected > 0 {
			micros := stats.Time.Microseconds()
			add("cmdstat_"+f.table.All[id].Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				calls, micros, float64(micros)/float64(max(calls, 1)), stats.Rejected, stats.Failed))
		}
	}
}

func (f figures) infoErrors(add InfoFunc) {
	byCode := f.totals().ByError
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		add("errorstat_"+code, fmt.Sprint("count=", byCode[code]))
	}
}

func (f figures) infoCorral(add InfoFunc) {
	totals, census := f.totals(), f.inventory().Total()
	for _, reply := range totals.Replies() {
		add("replies_"+strings.ToLower(reply.Label), reply.N)
	}
	add("loads_granted", totals.Counts[monitor.LoadsGranted])
	add("loads_filled", totals.Counts[monitor.Fills])
	add("loads_failed", totals.Counts[monitor.FailedLoads])
	add("fills_refused", totals.Counts[monitor.RefusedFills])
	add("tag_invalidations", totals.Counts[monitor.TagInvalidations])
	add("prefix_invalidations", totals.Counts[monitor.Purges])
	add("prefix_invalidated_keys", totals.Counts[monitor.PurgedKeys])
	add("plain_misses", totals.Counts[monitor.PlainMisses])
	add("held_reads", totals.Counts[monitor.HeldReads])
	add("lock_contentions", totals.Counts[monitor.Contended])
	for _, saved := range totals.Saved() {
		add("loads_saved_by_"+saved.Label, saved.N)
	}
	add("absent_markers", census.Markers)
	add("load_records", census.Loads)
	add("guards", census.Guards)
	f.infoFilters(add)
	f.infoFeeds(add)
	for kind, incidents := range f.Monitor.Incidents() {
		add("incident_"+diagnose.Kind(kind).String(), local.Either(incidents.Active, "1", "0"))
	}
	add("rules", f.Machine.Rules())
	status := f.Backend.Status()
	add("clock_skew_ms", status.ClockSkew.Milliseconds())
	add("log_time_offset_ms", f.Machine.Clock().Offset())
	infoRaft(status, add)
}

func (f figures) infoFilters(add InfoFunc) {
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

func (f figures) infoFeeds(add InfoFunc) {
	for i, feed := range f.inventory().Feeds {
		add(fmt.Sprint("feed", i), fmt.Sprintf("name=%s,db=%d,state=%s,lag_ms=%d,filters=%d",
			commands.Quote(feed.Name), feed.DB, feed.State(), feed.Lag.Milliseconds(), feed.Filters))
	}
}

func infoRaft(status commands.Status, add InfoFunc) {
	add("raft_term", status.Term)
	add("raft_committed", status.Committed)
	add("raft_applied", status.Applied)
	add("raft_elections", status.Elections)
	add("raft_snapshots", status.Snapshots)
}

func (f figures) infoKeyspace(add InfoFunc) {
	for i, census := range f.inventory().Databases {
		if census.Keys > 0 {
			add(fmt.Sprint("db", i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", census.Keys, census.Expiring))
		}
	}
}

// residentMemory is known only where there is a /proc.
func residentMemory() (bytes int64, known bool) {
	self, err := procfs.Self()
	if err != nil {
		return 0, false
	}
	stat, err := self.Stat()
	return int64(stat.ResidentMemory()), err == nil
}

func infoCPU(add InfoFunc) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	add("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
	add("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
}

// A baseline is the counters as of CONFIG RESETSTAT, from which INFO then counts.
// They themselves go on growing, as Prometheus and the diagnosis expect.
type baseline struct {
	totals monitor.Totals
	store  cachestore.Counts
	conns  Connections
}

func resetStats(c *Client, _ [][]byte) error {
	n := c.node
	n.baseline.Store(&baseline{*n.Monitor.Totals(), inventory.Take(n.Machine).Counts, n.Connections()})
	c.Out.OK()
	return nil
}

// lastReset must be called before the counters are read, so that none is below it.
func (n *Node) lastReset() *baseline {
	if b := n.baseline.Load(); b != nil {
		return b
	}
	return new(baseline)
}

func (n *Node) totalsSince(b *baseline) *monitor.Totals {
	totals := n.Monitor.Totals()
	totals.Subtract(&b.totals)
	return totals
}
