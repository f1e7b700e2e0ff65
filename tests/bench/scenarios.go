package main

// A benchmark measures one thing, and prints a table or two.
type benchmark struct {
	name, about string
	run         func(*bench)
}

func benchmarks() []benchmark {
	return []benchmark{
		{"get", "GET of a held key", benchGet},
		{"getorlock", "A GETORLOCK hit, beside GET and a Lua get-or-lock", benchGetOrLock},
		{"check", "BF.CHECK and BF.EXISTS, beside GET", benchCheck},
		{"set", "SET with nothing kept on disk", benchSet},
		{"set-full", "SET into a cache that is full", benchSetFull},
		{"durable", "SET on one node, synced before the reply", benchDurable},
		{"replicated", "SET on three nodes, synced before the reply", benchReplicated},
		{"cycle", "A miss, its lock and its fill, beside GET, SET NX, SET and DEL", benchCycle},
		{"tls", "GET and SET over TLS", benchTLS},
		{"cluster-hits", "Hits on a leader and a follower, beside a single node", benchClusterHits},
		{"sizes", "GET and SET of values from 10 B to 1 MB", benchSizes},
		{"durable-sizes", "Durable SET of values from 10 B to 1 MB", benchDurableSizes},
		{"mixed", "Nine GETs to a SET on Zipf keys, from 1 to 10,000 connections", benchMixed},
		{"guard-cost", "Hits with 1,000 guards, beside none", benchGuardCost},
		{"pattern-cost", "Hits, writes and misses with 1,000 guards that have a *, beside one", benchPatternCost},
		{"users", "GET and SET as a user with limited rights, beside no ACL file", benchUsers},
		{"counting", "Hits beside those of a build that counts nothing", benchCounting},
		{"rss", "Bytes of resident memory for each key", benchRSS},
		{"overfill", "Resident memory while five times --maxmemory is written", benchOverfill},
		{"misses", "The miss ratio of a full cache, at equal resident memory", benchMisses},
		{"abandoned", "A million locks that nobody gives back", benchAbandoned},
		{"herd", "A herd on one missing key, with an origin of 200 ms", benchHerd},
		{"packages", "Each client package on Corral, beside its framework's own store on Redis", benchPackages},
		{"hot-value", "9,000 GETs at once of one value of 5 MB", benchHotValue},
		{"workers", "10,000 workers in BLPOP, and one RPUSH", benchWorkers},
		{"broadcast", "Reads beside 200 BCAST clients and a burst of SETs", benchBroadcast},
		{"keys", "Reads beside one KEYS over two million keys", benchKeys},
		{"costly-writes", "Reads beside many clients that each run a long script", benchCostlyWrites},
		{"failover", "The pause in writes when the leader is lost, beside Sentinel", benchFailover},
		{"rolling", "The pause in writes during a rolling restart", benchRolling},
		{"saturation", "A minute of saturating load on three nodes, with snapshots", benchSaturation},
		{"soak", "Memory, goroutines, descriptors and disk under churn and failovers", benchSoak},
		{"scale", "One million and ten million keys on three nodes", benchScale},
		{"zones", "A read and a write on three nodes that are 2 ms apart", benchZones},
		{"catch-up", "A follower returns to eight million sorted-set members, under writes", benchCatchUp},
		{"collection-restart", "A restart with one large collection of each kind", benchCollectionRestart},
		{"tags", "The memory of tags, and TAG.DEL of a million keys, beside Symfony's and Laravel's layouts", benchTags},
		{"tag-hits", "A hit with five tags, beside one with none", benchTagHits},
		{"tag-churn", "Memory while ten million tags come and go", benchTagChurn},
		{"prefix", "PREFIX.DEL of a million keys among ten million, beside SCAN and UNLINK", benchPrefix},
		{"feed", "corral feed: from commit to invalidation, and rows a second", benchFeed},
		{"feed-large", "corral feed: one transaction of ten million rows", benchFeedLarge},
		{"bloom-load", "corral bloom load, beside redis-cli --pipe into an exact set", benchBloomLoad},
		{"backup", "A backup, a snapshot and a restart at a million keys", benchBackup},
		{"copy", "corral copy of a million keys, beside SCAN, DUMP and RESTORE", benchCopy},
		{"incidents", "Incidents on three nodes", benchIncidents},
		{"fetch", "A hit through the Go client, beside rueidisaside on Redis", benchFetch},
		{"fetch-herd", "A herd in four processes through the Go client, beside rueidisaside on Redis", benchFetchHerd},
		{"invalidation", "How soon a change reaches the local cache of another process", benchInvalidation},
		{"families", "Each family of commands, on small and large collections", benchFamilies},
		{"scripts", "Lua scripts", benchScripts},
	}
}
