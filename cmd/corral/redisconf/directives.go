package redisconf

import (
	"slices"
	"strings"
)

// flags has the directives that are simply a flag of corral serve.
var flags = map[string]string{
	"aclfile": "aclfile", "loglevel": "log-level", "maxclients": "max-clients", "maxmemory": "maxmemory", "maxmemory-policy": "evict",
	"requirepass": "password", "unixsocket": "unixsocket", "unixsocketperm": "unixsocketperm",
}

// settings are those that CONFIG SET takes, and that have no flag.
var settings = []string{"latency-monitor-threshold", "notify-keyspace-events", "slowlog-log-slower-than", "slowlog-max-len"}

// combined are those whose meaning depends on others. Each has one argument.
var combined = []string{"appendonly", "dbfilename", "dir", "port", "protected-mode", "tls-auth-clients", "tls-cert-file", "tls-key-file", "tls-port"}

// A danger is a directive that would be unsafe to ignore, unless it has a harmless value.
type danger struct{ harmless, reason string }

var (
	following = danger{"no one", "Corral cannot follow a Redis master, and would take writes of its own; bring the data in with corral copy"}
	replicas  = danger{"0", "a single node would take writes without a replica; three nodes with --peers always wait for a majority"}

	dangers = map[string]danger{
		"replicaof": following, "slaveof": following,
		"min-replicas-to-write": replicas, "min-slaves-to-write": replicas,
		"cluster-enabled":   {"no", "Corral does not speak the Redis Cluster protocol; see corral cluster"},
		"rename-command":    {"", "the command would stay open under its own name; take it from your users with --aclfile"},
		"sentinel":          {"", "this is a Sentinel's file; every node of Corral has a Sentinel port, so give it the master's file"},
		"tls-key-file-pass": {"", "Corral cannot read an encrypted key; decrypt it with openssl pkey"},
	}
)

// warnings are for those that can be ignored, but change what an operator will see.
var warnings = map[string]struct {
	harmless []string
	text     string
}{
	"daemonize":       {[]string{"no"}, "Corral stays in the foreground"},
	"logfile":         {[]string{""}, "Corral logs to standard error"},
	"loadmodule":      {nil, "Corral loads no modules, and has the BF commands built in"},
	"supervised":      {[]string{"no"}, "Corral does not notify systemd, so its unit must not have Type=notify"},
	"timeout":         {[]string{"0"}, "Corral closes no connection for being idle"},
	"databases":       {[]string{"16"}, "Corral has 16 databases"},
	"unixsocketgroup": {[]string{""}, "the socket gets the group of the process"},
	"tls-protocols":   {[]string{"", "TLSv1.2 TLSv1.3"}, "Corral takes TLS 1.2 and 1.3"},
}

// The rest of what Redis 5 to 8 and Valkey know only tunes them. A name that is in neither
// list is refused, as they refuse it: it may be a misspelt requirepass.
var (
	tuningFamilies = strings.Fields(`active aof array- auto-aof- cluster- commandlog- crash- enable- hash-max- hll- io-threads latency- lazyfree- lfu- list-
		max-new- maxmemory-c maxmemory-e maxmemory-s oom- rdb rdma- repl- replica- set-max- shutdown- slave- slot- slowlog-entry- stream- syslog- vset- zset-max-
		tls-ca- tls-cipher tls-client- tls-cluster tls-dh- tls-prefer- tls-replication tls-session- tls-auto- tls-auth-clients-`)
	tuningNames = strings.Fields(`acl-pubsub-default acllog-max-len always-show-logo appenddirname appendfilename appendfsync availability-zone
		bgsave-cpulist bgsave_cpulist bind-source-addr bio-cpulist bio_cpulist busy-reply-threshold client-output-buffer-limit client-query-buffer-limit
		disable-thp dual-channel-replication-enabled dynamic-hz extended-redis-compatibility gopher-enabled hash-seed hide-user-data-from-log hz ignore-warnings
		import-mode jemalloc-bg-thread key-memory-histograms locale-collate log-format log-timestamp-format lookahead lua-replicate-commands
		lua-time-limit masterauth masteruser min-replicas-max-lag min-slaves-max-lag mptcp no-appendfsync-on-rewrite pidfile prefetch-batch-max-size
		primaryauth primaryuser proc-title-template propagation-error-behavior proto-max-bulk-len sanitize-dump-payload server-cpulist server_cpulist
		set-proc-title socket-mark-id stop-writes-on-bgsave-error tcp-backlog tcp-keepalive tracking-table-max-keys`)
)

func onlyTunes(name string) bool {
	inFamily := slices.ContainsFunc(tuningFamilies, func(family string) bool { return strings.HasPrefix(name, family) })
	return inFamily && isName(name) || slices.Contains(tuningNames, name)
}

// isName reports whether a word has the form of a directive's name, and so is safe to print.
func isName(word string) bool {
	return len(word) < 60 && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-_") == ""
}
