package commands

import (
	"slices"
	"strings"
)

// An Omission is a part of Redis 7.2 that Corral leaves out.
type Omission struct {
	// What completes "Corral does not support".
	What string
	// Instead says what to use, if anything.
	Instead string
	// Names are commands, or "parent|subcommand".
	Names []string
}

// Omissions returns all that is left out. These commands are in no table, so
// that a client that looks for one finds it missing.
func Omissions() []Omission {
	omit := func(what, instead, names string) Omission { return Omission{what, instead, strings.Fields(names)} }
	return []Omission{
		omit("streams", "", "xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread xreadgroup xrevrange xsetid xtrim"),
		omit("geospatial indexes", "", "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro geosearch geosearchstore"),
		omit("HyperLogLog", "", "pfadd pfcount pfdebug pfmerge pfselftest"),
		omit("functions", "use EVAL", "fcall fcall_ro function"),
		omit("the script debugger", "use redis.log", "script|debug"),
		omit("changing users by command", "edit the file of --aclfile", "acl|setuser acl|deluser acl|save acl|genpass"),
		omit("inspecting one user", "see ACL LIST", "acl|getuser acl|dryrun"),
		omit("the Redis Cluster protocol", "connect to any node as to a single server", "asking"),
		omit("RDB or AOF data", "see corral backup", "dump restore restore-asking migrate bgrewriteaof"),
		omit("Redis's replication", "see corral cluster", "failover psync replconf replicaof slaveof sync"),
		omit("WAITAOF", "unless it runs with --memory, a write is on disk before its reply", "waitaof"),
		omit("modules", "the BF commands are built in", "module"),
		omit("Redis's memory reports", "see INFO memory", "memory|doctor memory|malloc-stats memory|purge memory|stats"),
		omit("latency reports", "see LATENCY HISTOGRAM and DIAGNOSE", "latency|doctor latency|graph"),
		omit("pausing clients", "see corral cluster transfer", "client|unpause"),
		omit("key flags", "use COMMAND GETKEYS", "command|getkeysandflags"),
		omit("LOLWUT", "see INFO server", "lolwut"),
	}
}

// Omits reports whether Redis has a command or subcommand of this name that is left out.
func (t *Table) Omits(name string) bool {
	parent, _, _ := strings.Cut(name, "|")
	return parent == "cluster" || slices.ContainsFunc(t.omissions, func(o Omission) bool {
		return slices.Contains(o.Names, name) || slices.Contains(o.Names, parent)
	})
}

// explained adds to the error for an unknown name why it is unknown. The error still
// starts as Redis's does, since clients match that to learn what a server lacks.
func (t *Table) explained(err error, parts ...[]byte) error {
	var name []string
	for _, part := range parts {
		name = append(name, strings.ToLower(string(part[:min(len(part), 32)])))
	}
	for _, o := range t.omissions {
		if slices.Contains(o.Names, strings.Join(name, "|")) {
			return Errorf("%s (%s)", strings.TrimSpace(err.Error()), strings.TrimSuffix("Corral does not support "+o.What+": "+o.Instead, ": "))
		}
	}
	return err
}
