package server

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

func infoCommands() []local {
	return []local{declare("info", "[section [section ...]]", -1, 0, info, "Describes this node, in Redis's sections and one of Corral's.")}
}

// An infoFunc adds a line to a section.
type infoFunc func(name string, value any)

func info(c *conn, args [][]byte) error {
	s := c.srv
	wants := func(names ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return slices.Contains(names, strings.ToLower(string(arg))) })
	}
	var sections []string
	for _, section := range []struct {
		title string
		write func(infoFunc)
	}{
		{"Server", s.infoServer},
		{"Clients", s.infoClients},
		{"Memory", s.infoMemory},
		{"Persistence", s.infoPersistence},
		{"Stats", s.infoStats},
		{"Replication", s.infoReplication},
		{"Cluster", func(add infoFunc) { add("cluster_enabled", 0) }},
		{"Corral", s.infoCorral},
		{"Keyspace", s.infoKeyspace},
	} {
		if len(args) == 1 || wants("all", "default", "everything", strings.ToLower(section.title)) {
			text := fmt.Appendf(nil, "# %s\r\n", section.title)
			section.write(func(name string, value any) { text = fmt.Appendf(text, "%s:%v\r\n", name, value) })
			sections = append(sections, string(text))
		}
	}
	c.out.Verbatim(strings.Join(sections, "\r\n"))
	return nil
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
	add("uptime_in_seconds", int(time.Since(s.started)/time.Second))
}

func (s *Server) infoClients(add infoFunc) {
	add("connected_clients", len(s.connections()))
	add("maxclients", s.config.MaxClients)
	add("blocked_clients", s.waits.count.Load())
}

func (s *Server) infoMemory(add infoFunc) {
	s.machine.View(func(db *cachestore.Txn) {
		store := db.Store()
		add("used_memory", store.Used())
		add("maxmemory", store.Settings.MaxMemory)
		add("maxmemory_policy", policyName(store.Settings.Evict))
	})
}

func (s *Server) infoPersistence(add infoFunc) {
	add("loading", 0)
	add("aof_enabled", either(s.config.Dir != "", "1", "0"))
}

func (s *Server) infoStats(add infoFunc) {
	add("total_connections_received", s.accepted.Load())
	add("rejected_connections", s.rejected.Load())
	s.machine.View(func(db *cachestore.Txn) {
		add("expired_keys", db.Store().Counts.Expired)
		add("evicted_keys", db.Store().Counts.Evicted)
	})
}

func (s *Server) census() (all [cachestore.Databases]cachestore.Census) {
	s.machine.View(func(db *cachestore.Txn) {
		for i := range all {
			all[i] = db.Store().Census(i)
		}
	})
	return all
}

func (s *Server) infoCorral(add infoFunc) {
	var markers, loads, guards int
	for _, census := range s.census() {
		markers, loads, guards = markers+census.Markers, loads+census.Loads, guards+census.Guards
	}
	add("absent_markers", markers)
	add("load_records", loads)
	add("guards", guards)
	infoRaft(s.backend.Status(), add)
}

func infoRaft(status commands.Status, add infoFunc) {
	add("raft_term", status.Term)
	add("raft_committed", status.Committed)
	add("raft_applied", status.Applied)
	add("raft_elections", status.Elections)
	add("raft_snapshots", status.Snapshots)
}

func (s *Server) infoKeyspace(add infoFunc) {
	for i, census := range s.census() {
		if census.Keys > 0 {
			add(fmt.Sprint("db", i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", census.Keys, census.Expiring))
		}
	}
}
