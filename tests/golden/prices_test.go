package golden

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
)

// pricedCommands count their work.
var pricedCommands = []string{
	"RENAME long other, RENAME other long", "COPY long copy REPLACE", "COPY hash copy REPLACE", "INVALIDATE long",
	"MOVE long 1, SELECT 1, MOVE long 0, SELECT 0", "SETRANGE new 100000 x, DEL new", "BITOP OR out long long", "BITCOUNT long",
	"BITPOS long 1", "LCS text text LEN", "INCRBYFLOAT float 0", "SUNIONSTORE out set set", "SINTERCARD 2 set set", "SDIFF set set",
	"ZUNIONSTORE out 2 zset zset", "ZRANGESTORE out zset 0 -1", "SORT list ALPHA LIMIT 0 1", "SORT list BY nosort GET key:* STORE out",
	"LREM list 0 none", "LPOS list none", "KEYS none*", "KEYS *no*ne*", "HSCAN hash 0 MATCH none COUNT 100000", "HGETALL hash",
	"GUARD.SET key: MATCH [0-9]+, GUARD.DEL key:", `GUARD.SET x MATCH \\pL+(foo|for|bar){3}[a-c]{2}`, "GUARD.SET x MATCH a{1000}b{1000}c{900}",
	"GET slow:" + strings.Repeat("a", 300), "GETORLOCK busy:more", "BF.RESERVE f 0.01 100000, DEL f", "SELECT 1, FLUSHDB, SELECT 0",
	"LPUSH text x, NOSUCHCOMMAND, GET, INCR long",
}

// pricedLua has a few hundred uses of each part of the interpreter and its libraries.
var pricedLua = []string{
	"local x = i * 3 % 7 - i / 2 ^ 2 if x > 1 and not (x == 2) or i <= -x then x = #s end",
	"local function f(a, ...) return a, select('#', ...) end f(i, f(1, 2))", "local n = 0 repeat n = n + 1 until n > 2 while n > 0 do n = n - 1 end",
	"local u = {i, a = 1, [s] = 2} u[i + 1], u.b = u.a, u[1]", "for k, v in pairs(t) do end for k, v in ipairs(t) do end next(t)",
	"local x = s .. i .. 0.5 x = x < s", "pcall(error, s) xpcall(function() return t.a.b end, type) assert(t)",
	"local u = setmetatable({}, {__index = t}) rawset(u, 9, rawget(t, 1)) rawequal(u[1], getmetatable(u))",
	"tostring(i + 0.1) tonumber('1e' .. i % 9) unpack(t)", "s:upper():lower():reverse():sub(2):rep(3):byte(1, 9) string.char(65) s:len()",
	"s:find('o', 1, true) s:match('(%a+) (%d*)') s:gsub('%s', '_') for w in s:gmatch('%a+') do end", "string.format('%5d %s %.3f %q', i, s, i, s)",
	"table.insert(t, 1, i) table.sort(t) table.remove(t) table.concat(t, ',') table.getn(t)",
	"math.floor(math.sqrt(i) + math.sin(i) + math.exp(1) + math.log(i) + math.max(i, 2) + math.fmod(i, 3) + math.random(9))",
	"cjson.decode(cjson.encode({t, s, {a = 0.5}}))", "cmsgpack.unpack(cmsgpack.pack(t, s))", "struct.unpack('>I4s', struct.pack('>I4s', i, s))",
	"bit.tohex(bit.bxor(i, bit.lshift(i, 3)))", "redis.sha1hex(s) redis.status_reply(s) redis.error_reply(s)", "loadstring('return 1')",
}

// prices notes the price of everything that counts steps, to within one tick.
func prices(c *client) {
	c.fill()
	c.pipeline(lines("GUARD.SET slow: MATCH .*a{30}b ABSENTAS none, GUARD.SET busy: MAXLOADS 1000")...)
	c.Expect("nil", "EVAL", "for i = 1, 1000 do redis.call('GETORLOCK', 'busy:' .. i, 'LOCK', '1h') end", 0)
	for _, commands := range pricedCommands {
		calls := "redis.pcall('" + strings.NewReplacer(", ", "') redis.pcall('", " ", "', '").Replace(commands) + "')"
		c.measure(commands, "for i = 1, 4 do "+calls+" end")
	}
	for _, code := range pricedLua {
		c.measure(code, "local s, t = 'the quick brown fox 42', {5, 3, 8, 1} for i = 1, 300 do "+code+" end")
	}
}

// ticks are quick, and charged for about 4,000,000, 50,000 and 100 steps.
var ticks = []string{"redis.call('SINTERCARD', 100, unpack(sets))", "redis.call('SWAPDB', 1, 1)", ""}

// measure runs code, and then counts the ticks that are left of the script's budget. It does
// so for each size of tick, after as many of the larger ones as are known to fit.
func (c *client) measure(name, code string) {
	script := `local sets = {} for i = 1, 100 do sets[i] = 'set' end sets[101], sets[102] = 'LIMIT', 1 ` + code + "\n"
	for size, tick := range ticks {
		note := fmt.Sprintf("%.60s: ticks of size %d", name, size)
		count := fmt.Sprintf(`while true do %s redis.call('SELECT', 15) redis.call('INCR', ARGV[1]) redis.call('SELECT', 0) end`, tick)
		require.ErrorContains(c.t, c.Do("EVAL", script+count, 0, note).Err(), "over the limit", note)
		counted := c.pipeline([]any{"SELECT", notesDB}, []any{"GET", note}, []any{"SELECT", 0})[1].Int()
		script += fmt.Sprintf("for i = 2, %d do %s end\n", counted, tick)
	}
}
