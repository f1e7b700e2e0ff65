package golden

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/tests/grammar"
	"github.com/corral-cache/corral/tests/harness"
)

// Only the state at the end is compared, so a workload has to leave its mark there. It notes
// replies, sizes and counts in a database that nothing else touches.
const notesDB = 15

type workload struct {
	name, maxMemory string
	since           rules.Version // the first rules that can log it
	run             func(*client)
}

var workloads = []workload{
	{"redis", "1GiB", rules.V1, redisCommands},
	{"loads", "1GiB", rules.V1, loadCommands},
	{"prices", "1GiB", rules.V1, prices},
	{"limits", "1GiB", rules.V1, limits},
	{"memory", "2MiB", rules.V1, fullMemory},
	{"rights", "1GiB", rules.V2, limitedUsers},
}

// workloadsOf returns those that a version of the rules has a log of.
func workloadsOf(version rules.Version) []workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return w.since > version })
}

// noteValue is Lua that appends a short hash of v to the note with this name.
const noteValue = `
	local function note(name, v)
		redis.call('SELECT', 15)
		redis.call('APPEND', name, redis.sha1hex(cmsgpack.pack(v)):sub(1, 3) .. ' ')
	end`

// traced runs a command in a script, and notes its reply. Of an error that is only the code.
func (c *client) traced(args []any) harness.Reply {
	c.note(args)
	return c.Do(append([]any{"EVAL", noteValue + `
		local reply = redis.pcall(unpack(ARGV))
		note('replies to ' .. ARGV[1]:upper(), type(reply) == 'table' and reply.err and reply.err:match('^%u+') or reply)
		return reply`, 0}, args...)...)
}

// noteKeys notes all that the first three databases hold.
func (c *client) noteKeys() {
	c.Expect("nil", "EVAL", noteValue+`
		local reads = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1, 'WITHSCORES'}}
		local all = {}
		for db = 0, 2 do
			redis.call('SELECT', db)
			for _, key in ipairs(redis.call('KEYS', '*')) do
				local read = reads[redis.call('TYPE', key).ok] or {'EXISTS'}
				all[#all + 1] = {key, redis.call('PTTL', key), redis.call('MEMORY', 'USAGE', key), redis.call(read[1], key, unpack(read, 2))}
			end
		end
		note('keys', all)`, 0)
}

// redisCommands sends the random commands of the differential test, by every way into the log.
func redisCommands(c *client) {
	c.transact(lines("SET a 1, FLUSHALL, TIME, PING, ECHO a, PUBLISH a b, SPUBLISH a b, SCRIPT KILL, SCRIPT FLUSH, OBJECT FREQ a, OBJECT IDLETIME a")...)
	sha := c.transact(lines("SCRIPT LOAD return(1)")...)[0].Text
	c.transact(lines(fmt.Sprintf("EVALSHA %s 0, EVALSHA_RO %[1]s 0, EVAL_RO return(2) 0, EVAL return(3) 0, SCRIPT EXISTS %[1]s", sha))...)
	g := grammar.Generator{Rand: rand.New(rand.NewPCG(1, 0))}
	for round := range 120 {
		g.Large = round%8 == 7
		var batch [][]any
		for len(batch) < 60 {
			for _, command := range g.Next() {
				batch = append(batch, anys(command))
			}
		}
		if round%3 == 0 {
			c.Do("HELLO", 2+round%2)
			c.pipeline(append(batch, lines("EXEC, SELECT 0")...)...)
		} else {
			for _, command := range batch {
				c.traced(command)
			}
		}
		for _, command := range lines("OBJECT ENCODING set1, OBJECT ENCODING zset1, OBJECT REFCOUNT hash1, MEMORY USAGE list1, RANDOMKEY, SCAN 0 COUNT 5") {
			c.traced(command)
		}
		c.noteKeys()
	}
}

// loadPatterns are Corral's own commands, in which a word with bars is a choice.
var loadPatterns = []string{
	"GETORLOCK <key>", "GETORLOCK <key> LOCK 5ms|1s ID a|b", "GETORLOCK <key> FRESH", "GETORLOCK <key> FILTER ids 1|2|9", "PEEK <key>",
	"FILL <grant> v 10ms|50ms|1h", "FILL <grant> w 20ms STALE 30ms|FOREVER JITTER 10ms|50%", "FILLABSENT <grant> 20ms|1h",
	"UNLOCK <grant>", "UNLOCK <grant> FAILED down", "EXTENDLOCK <grant> 20ms|1h", "INVALIDATE <key> <key>", "DEL <key>",
	"SETLOGICAL <key> v 10ms|1h", "SETLOGICAL <key> v 10ms STALE 20ms JITTER 20%", "SET <key> v PX 10|100000", "SET <key> v NX PX 30",
	"GET|TTL|EXISTS|PERSIST|INCR <key>", "MGET <key> <key>", "PEXPIRE <key> 20", "RENAME <key> <key>", "KEYS p:*", "SCAN 0 COUNT 3",
	"GUARD.SET p:|p:1|q: MAXLOADS 1|3 RATE 5|100 BREAKER 1|2", "GUARD.SET p:|q: STALE 50ms JITTER 30% AUTO",
	"GUARD.SET p:|q: FILTER ids MATCH [0-9]+|[12x] ABSENTAS none", "GUARD.DEL p:|p:1|q:",
	"BF.RESERVE ids|other 0.01 2|50", "BF.ADD|BF.EXISTS|BF.CHECK ids|other 1|2|3|4|5|12", "BF.MADD|BF.MEXISTS|BF.MCHECK ids|other 1|2|6 3|7|8",
	"BF.INSERT other CAPACITY 3 EXPANSION 2 ITEMS 1|4 2|5 3|6", "BF.CARD|BF.INFO ids|other", "DEL ids|other|nothing",
	"BF.REBUILD BEGIN ids 0.01 10", "BF.REBUILD ADD ids <build> 1|2 3|12", "BF.REBUILD COMMIT|COMMIT|ABORT ids <build>",
}

// newerPatterns need rules 2.
var newerPatterns = []string{
	"GUARD.SET p:|q: AUTO HOLD 1ms|3ms MAXLOADS 1|3", "HGET <key> f", "GETEX <key> PX 50",
	"FILL <grant> v 10ms|1h TAG a|b TAG b|c", "FILLABSENT <grant> TAG a|b", "SETLOGICAL <key> v 10ms|1h TAG a|c",
	"TAG.DEL|TAG.INVALIDATE a|b|c", "TAG.FLUSH", "TAG.LIST <key>",
	"GUARD.SET p:|p:1|q: EVICT FIRST|NEVER",
	"GUARD.SET *:|*:1 MAXLOADS 1|3 EACH 1|2", "GUARD.DEL *:|*:1", "GETORLOCK <key> ID a|b INSIDE <grant>", "FILL <grant> v FOREVER|soon",
	"FEED.TAKE shop a|a|b other|fed", "FEED.BEAT shop <lease> POSITION 1|2 CURRENT 1|9999999999999", "FEED.RESET shop <lease> other|fed",
	"FEED.RELEASE shop <lease>", "FEED.DEL shop", "FEED.LIST", "FEED.CLEAR p:|q: [0-9]|.* STALE|COPIES",
	"PREFIX.DEL|PREFIX.INVALIDATE p:|p:1|q:|i", "GETORLOCK <key> WITHTAGS", "DELIFEQ <key> v|w",
	"TRAITS.SET <key> COPY|PLAIN 0|1|4611686018427387904 0|20 0|5 a|b", "TRAITS.GET <key>", "BF.SCANDUMP ids|other 0|1", "BF.LOADCHUNK ids|other <chunk>",
}

// loadCommands sends Corral's own commands, slowly enough that values and locks run out.
func loadCommands(c *client) {
	random, patterns := rand.New(rand.NewPCG(2, 0)), loadPatterns
	if c.rules >= rules.V2 {
		patterns = slices.Concat(patterns, newerPatterns)
	}
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	grants, build, lease, chunk := []string{"p:1 1"}, "1", "1", []string{"1", "junk"}
	for i := range 5000 {
		var words []string
		for word := range strings.FieldsSeq(pick(patterns)) {
			switch word {
			case "<key>":
				word = "p:1|p:2|p:12|p:x|q:1|q:9|r"
			case "<grant>":
				word = pick(grants[max(len(grants)-4, 0):])
			case "<lease>":
				word = lease
			case "<build>":
				word = build
			case "<chunk>":
				words = append(words, chunk...)
				continue
			}
			words = append(words, strings.Fields(pick(strings.Split(word, "|")))...)
		}
		var reply harness.Reply
		if i%2 == 0 {
			reply = c.traced(anys(words))
		} else {
			reply = c.pipeline(anys(words))[0]
		}
		switch {
		case words[0] == "BF.SCANDUMP" && len(reply.Items) == 2:
			chunk = []string{reply.Items[0].Text, reply.Items[1].Text}
		case words[0] == "GETORLOCK" && len(reply.Items) == 3 && !reply.Items[2].Null:
			grants = append(grants, words[1]+" "+reply.Items[2].Text)
		case words[0] == "FEED.TAKE" && len(reply.Items) == 2:
			lease = reply.Items[0].Text
		case slices.Contains(words, "BEGIN") && reply.Err() == nil:
			build = reply.Text
		}
		if i%25 == 0 {
			c.noteKeys()
			time.Sleep(10 * time.Millisecond)
		}
	}
	c.pipeline(lines("GUARD.LIST, WATCH r p:1, SET r v, MULTI, SET watched changed, EXEC, WATCH r q:1, MULTI, SET watched same, EXEC, WATCH r")...)
	c.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "KEA")
}

// fill makes something large of every kind.
func (c *client) fill() {
	c.Expect("nil", "EVAL", `
		for i = 1, 1000 do
			redis.call('SADD', 'set', 'm' .. i) redis.call('ZADD', 'zset', i, 'm' .. i) redis.call('HSET', 'hash', 'm' .. i, i)
			redis.call('RPUSH', 'list', 'm' .. i) redis.call('SET', 'key:' .. i, i)
		end
		redis.call('SETRANGE', 'long', 200000, 'x') redis.call('SETRANGE', 'text', 300, 'x') redis.call('SET', 'float', '1e4000')`, 0)
}

// limits crosses those on a pipeline's turn, a transaction and a script. A pipeline whose turn
// ends is logged again from there, so a replay that ended it elsewhere would count otherwise.
func limits(c *client) {
	c.fill()
	repeat := func(n int, note, commands string) [][]any {
		return slices.Repeat(lines(fmt.Sprintf("%s, SELECT %d, INCR %s, SELECT 0", commands, notesDB, note)), n)
	}
	c.pipeline(repeat(400, "copies", "COPY set copy REPLACE")...)
	c.pipeline(repeat(300, "swaps", "SWAPDB 1 2")...)
	c.pipeline(repeat(100, "long-replies", "GET long")...)
	c.pipeline(repeat(900, "many-elements", "LRANGE list 0 -1")...)
	c.pipeline(repeat(600, "scores", "ZRANGE zset 0 -1 WITHSCORES")...)
	c.pipeline(repeat(100, "long-errors", "EVAL return(redis.error_reply(redis.call('GET','long'))) 0")...)
	c.pipeline(repeat(40, "scripts", "EVAL return(#redis.call('SUNION','set','set','set','set','set')) 0")...)

	// An intersection is charged in full, although its LIMIT ends it at once.
	c.transact(repeat(400, "transaction-work", "SINTERCARD 100"+strings.Repeat(" set", 100)+" LIMIT 1")...)
	c.transact(repeat(2800, "transaction-replies", "GET long")...)
	for note, loop := range map[string]string{
		"script-steps": "redis.call('SWAPDB', 1, 1)", "script-bytes": "local s = ('x'):rep(1e6)",
		"script-commands": "redis.call('SELECT', 0) redis.call('SINTERCARD', #sets - 2, unpack(sets)) redis.call('SELECT', 15)",
	} {
		reply := c.Do("EVAL", `local sets = {} for i = 1, 4000 do sets[i] = 'set' end sets[4001], sets[4002] = 'LIMIT', 1
			redis.call('SELECT', 15) while true do redis.call('INCR', ARGV[1]) `+loop+` end`, 0, note)
		require.ErrorContains(c.t, reply.Err(), "over the limit")
	}
}

// fullMemory notes what each size counts for, and then writes past the limit.
func fullMemory(c *client) {
	c.Expect("nil", "EVAL", noteValue+`
		local sizes = {}
		for length = 0, 70000, 7 do
			if length < 1200 or length % 259 == 0 then
				redis.call('SET', 'plain', ('x'):rep(length)) redis.call('SETLOGICAL', 'timed', ('x'):rep(length), 60)
				sizes[#sizes + 1] = {redis.call('MEMORY', 'USAGE', 'plain'), redis.call('MEMORY', 'USAGE', 'timed')}
			end
		end
		note('sizes', sizes)`, 0)
	if c.rules >= rules.V2 {
		c.pipeline(lines("GUARD.SET session: EVICT FIRST, GUARD.SET session:1 EVICT NEVER, GUARD.SET lock: EVICT FIRST, SET lock:brief mine NX EX 60")...)
	}
	random := rand.New(rand.NewPCG(3, 0))
	writes := []string{
		"SETLOGICAL copy:%d %s 1h", "SET session:%d %s EX 3600", "SET lock:%d %s NX EX 3600", "SET data:%d %s", "HSET hash:%d field %s",
		"SADD set %d%s", "ZADD zset %d %s", "RPUSH list %d %s", "BF.ADD filter:%d %s", "APPEND text %d%s", "GETORLOCK load:%d%.100s",
	}
	for round := range 150 {
		var batch [][]any
		for range 60 {
			kinds := writes[:min(2+round/8, len(writes))] // copies come first, so that they are evicted
			value := strings.Repeat("v", 1+random.IntN(1<<random.IntN(13)))
			batch = append(batch, lines(fmt.Sprintf(kinds[random.IntN(len(kinds))], random.IntN(100_000), value))...)
		}
		replies := c.pipeline(append(batch, lines(fmt.Sprintf("LPOP list %d", round%4))...)...)
		if round == 149 {
			require.Contains(c.t, fmt.Sprint(replies), "OOM")
		}
	}
}
