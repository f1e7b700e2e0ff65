package commands

import (
	"slices"
	"strings"
)

// Categories are a set of the groups by which an ACL rule names commands. The log holds the
// rights of a script's caller as such rules, so a logged command keeps its categories for good.
type Categories uint64

// CategoryNames are Redis's, and then Corral's. Those of the types that Corral lacks are
// empty, so that a file written for Redis can name them.
var CategoryNames = strings.Fields(`keyspace read write set sortedset list hash string bitmap hyperloglog geo stream
	pubsub admin fast slow blocking dangerous connection transaction scripting
	bloom cuckoo cms topk tdigest search json timeseries load tag guard`)

// CategoriesNamed returns the set of those names that are categories.
func CategoriesNamed(names ...string) (set Categories) {
	for _, name := range names {
		if i := slices.Index(CategoryNames, name); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}

// Names returns the names of the categories in the set.
func (set Categories) Names() (names []string) {
	for i, name := range CategoryNames {
		if set&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

var adminCategory = CategoriesNamed("admin")

// IsAdmin reports whether the command is for the server's operator.
func (cmd *Command) IsAdmin() bool { return cmd.Categories&adminCategory != 0 }

// familyCategories has the families whose category has another name than their own.
var familyCategories = map[string]string{
	"generic": "keyspace", "sorted-set": "sortedset", "transactions": "transaction", "bf": "bloom", "filter": "bloom",
}

// otherSubjects has the commands that Redis files elsewhere than their family suggests.
var otherSubjects = byName(map[string]string{
	"":                             "time cluster memory|usage memory|help pubsub|help acl|whoami acl|cat",
	"dangerous":                    "info diagnose topkeys",
	"keyspace":                     "dbsize",
	"keyspace dangerous":           "keys flushdb flushall swapdb",
	"set sortedset list dangerous": "sort sort_ro",
	"tag dangerous":                "tag.flush",
	"connection":                   "wait readonly readwrite command command|count command|docs command|getkeys command|help command|info command|list",
	"connection admin dangerous":   "client|kill client|list client|no-evict client|pause client|unblock",
})

var fastCommands = strings.Fields(`append auth bitfield_ro bzpopmax bzpopmin dbsize decr decrby discard echo exists expire
	expireat expiretime get getbit getdel getex getset hdel hello hexists hget hincrby hincrbyfloat hlen hmget hmset hset hsetnx
	hstrlen incr incrby incrbyfloat lastsave llen lpop lpush lpushx mget move multi persist pexpire pexpireat pexpiretime ping
	pttl publish quit readonly readwrite renamenx reset role rpop rpush rpushx sadd scard select setnx sismember smismember smove
	spop spublish srem strlen swapdb time touch ttl type unlink unwatch watch zadd zcard zcount zincrby zlexcount zmscore zpopmax
	zpopmin zrank zrem zrevrank zscore
	getorlock peek fill fillabsent unlock extendlock setlogical invalidate bf.add bf.exists bf.check bf.card`)

// byName turns lists of commands, each under what they share, into a map by command.
func byName[T comparable](lists map[T]string) map[string]T {
	all := map[string]T{}
	for shared, names := range lists {
		for name := range strings.FieldsSeq(names) {
			all[name] = shared
		}
	}
	return all
}

// categoriesOf derives a command's categories from its declaration.
func categoriesOf(cmd *Command) Categories {
	names := subjectsOf(cmd)
	if slices.Contains(fastCommands, cmd.Name) {
		names = append(names, "fast")
	} else {
		names = append(names, "slow")
	}
	switch {
	case cmd.Family == "pubsub" || cmd.Family == "scripting":
	case slices.Contains(names, "admin"): // +@write must not give a command of the operator's
	case cmd.Is(Reads):
		names = append(names, "read")
	case cmd.Is(Writes | MayWrite):
		names = append(names, "write")
	}
	if cmd.Is(Blocks) {
		names = append(names, "blocking")
	}
	return CategoriesNamed(names...)
}

// subjectsOf says what a command is about. One of which nothing is known is the operator's.
func subjectsOf(cmd *Command) []string {
	if subjects, listed := otherSubjects[cmd.Name]; listed {
		return strings.Fields(subjects)
	}
	if subject, renamed := familyCategories[cmd.Family]; renamed {
		return []string{subject}
	}
	if CategoriesNamed(cmd.Family) != 0 || strings.HasSuffix(cmd.Name, "|help") {
		return []string{cmd.Family}
	}
	return []string{"admin", "dangerous"}
}
