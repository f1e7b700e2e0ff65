package script

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script/lua"
)

// emptyHost has no keys.
type emptyHost struct{}

func (emptyHost) Call([][]byte, bool) ([]byte, int, error) { return []byte("$-1\r\n"), 60, nil }
func (emptyHost) Limited() bool                            { return false }
func (emptyHost) Allows([][]byte) (bool, int)              { return true, 0 }
func (emptyHost) Knows(string) bool                        { return true }
func (emptyHost) Log(slog.Level, string)                   {}

// evaluate runs a script under rules 1, whose small budget is soon used up.
func evaluate(e *Engine, source string, seed uint64) (reply string, steps int, err error) {
	s, err := e.Compile(DigestOf([]byte(source)), []byte(source))
	if err != nil {
		return "", 0, err
	}
	out := new(resp.Writer)
	steps, err = e.Run(s, Request{Host: emptyHost{}, Seed: seed, Rules: rules.V1, Out: out})
	return string(out.Buf), steps, err
}

const (
	big      = "local s = ('a'):rep(2^20) local s2 = s:upper():lower() "
	sequence = "local t = {} for i = 1, 7000 do t[i] = i end "
)

func forever(statement string) string { return "while true do " + statement + " end" }

// runaways would each take minutes, or all memory.
var runaways = map[string]string{
	"empty loop":        forever(""),
	"empty repeat":      "repeat until false",
	"step of zero":      "for i = 1, 0, 0 do end",
	"arithmetic":        "local x = 1 " + forever("x = (x * 3 + 1) % 1000"),
	"tail calls":        "local function f() return f() end f()",
	"recursion":         "local function f() return 1 + f() end " + forever("pcall(f)"),
	"nested pcall":      "local function f() pcall(f) pcall(f) end f()",
	"pcall of a loop":   forever("pcall(function() while true do end end)"),
	"xpcall's handler":  forever("xpcall(error, function() while true do end end)"),
	"errors":            forever("pcall(function() local x return x.y end)"),
	"long errors":       big + forever("pcall(assert, false, s)"),
	"doubling":          "local s = 'a' " + forever("s = s .. s"),
	"small concat":      "local x = 0.1 " + forever("local s = x .. 'a' .. x"),
	"rep":               "return ('abc'):rep(1e18)",
	"table.concat":      big + "local t = {} for i = 1, 1e4 do t[i] = s end return table.concat(t)",
	"comparison":        big + forever("local x = s == s2, s < s2"),
	"long keys":         big + "local t = {[s] = 1} for i = 1, 20 do t[-i] = 1 end " + forever("local x = t[s2]"),
	"long numeral":      "local s = ('1'):rep(1e5) " + forever("local x = s + 1"),
	"hard numeral":      forever("local x = tonumber('2.4703282292062327208e-324')"),
	"tables":            "local t " + forever("t = {t}"),
	"closures":          "local f " + forever("local g = f f = function() return g end"),
	"array":             "local t = {} " + forever("t[#t + 1] = 1"),
	"sparse":            "local t, i = {}, 0 " + forever("i = i + 1e7 t[i] = i"),
	"string keys":       "local t, i = {}, 0 " + forever("i = i + 1 t['k' .. i] = i"),
	"dead keys":         "local t = {} for i = 1, 1e4 do t[-i] = 1 end for k in pairs(t) do t[k] = nil end " + forever("next(t)"),
	"pairs":             sequence + forever("for k, v in pairs(t) do end"),
	"insert":            sequence + forever("table.insert(t, 1, 1)"),
	"sort":              sequence + forever("table.sort(t)"),
	"unpack":            sequence + forever("unpack(t)"),
	"varargs":           "local function f(...) return f(1, ...) end f()",
	"doubled varargs":   "local function f(...) return 1, f(0, ...) end " + sequence + "f(unpack(t))",
	"metatables":        "local t = {} for i = 1, 90 do t = setmetatable({}, {__index = t}) end " + forever("local x = t.x"),
	"backtracking":      "return ('a'):rep(50):match(('a*'):rep(50) .. 'b')",
	"lazy backtracking": big + "return s:find('.-.-b')",
	"balance":           "return ('('):rep(1e6):find('%b()')",
	"plain find":        big + "local p = ('a'):rep(40) .. 'b' " + forever("s:find(p, 1, true)"),
	"gsub":              big + "return s:gsub('.', s)",
	"gmatch":            big + forever("for c in s:gmatch('.') do end"),
	"upper":             big + forever("s:upper()"),
	"format":            forever("string.format('%.99f %.99e', 1e308, 5e-324)"),
	"tostring":          forever("tostring({})"),
	"power":             "local x = 1.7 " + forever("local y = x ^ x"),
	"trigonometry":      forever("math.tan(0.7) math.asin(0.7)"),
	"fmod":              forever("math.fmod(1e308, 3e-308)"),
	"sha1":              big + forever("redis.sha1hex(s)"),
	"commands":          forever("redis.call('GET', 'k')"),
	"loadstring":        "local s = ('x=a+b '):rep(1e4) " + forever("loadstring(s)"),
	"struct":            "local f = ('x'):rep(1e5) " + forever("struct.pack(f)"),
	"shared JSON":       "local t = {} for i = 1, 60 do t = {t, t} end return cjson.encode(t)",
	"JSON decoding":     "local s = '[' .. ('{\"a\":1.5},'):rep(1e4) .. '1]' " + forever("cjson.decode(s)"),
	"deep JSON":         "local s = ('['):rep(2000) " + forever("pcall(cjson.decode, s)"),
	"shared msgpack":    "local t = {} for i = 1, 20 do t[i] = t end return cmsgpack.pack(t)",
	"shared result":     "local t = {} for i = 1, 60 do t = {t, t} end return t",
	"long result":       big + "local t = {} for i = 1, 1e4 do t[i] = s end return t",
}

func TestRunawaysAreStopped(t *testing.T) {
	e := NewEngine()
	for name, source := range runaways {
		_, _, err := evaluate(e, source, 0)
		require.ErrorContains(t, err, "ERR the script is over the limit of", name)
	}
}

// BenchmarkRunaways shows how long each kind of work takes to use up the budget.
func BenchmarkRunaways(b *testing.B) {
	e := NewEngine()
	for name, source := range runaways {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _, err := evaluate(e, source, 0)
				require.Error(b, err)
			}
		})
	}
}

func TestSourcesAreBounded(t *testing.T) {
	e := NewEngine()
	for source, want := range map[string]string{
		strings.Repeat(" ", lua.MaxSource+1):                            "over the limit of 256 KiB",
		"return " + strings.Repeat("{", 1e5) + strings.Repeat("}", 1e5): "too many syntax levels",
		"return a" + strings.Repeat(".a", 1e5):                          "too many syntax levels",
		"return a" + strings.Repeat("()", 1e5):                          "too many syntax levels",
		strings.Repeat("do ", 3e4) + strings.Repeat("end ", 3e4):        "too many syntax levels",
		strings.Repeat("local a ", 201):                                 "more than 200 local variables",
		"break":                                                         "no loop to break",
		"return function() return ... end":                              "outside a vararg function",
		"return 1e":                                                     "user_script:1:",
		"local t = {} t[1] = t return t":                                "reached lua stack limit",
		"return ('a'):rep(300):match(('a?'):rep(300))":                  "pattern too complex",
	} {
		_, _, err := evaluate(e, source, 0)
		require.ErrorContains(t, err, want, "%.60s", source)
	}
}

// A runner's past must show neither in a result nor in the steps, or one node would
// stop a script that another lets finish.
func TestARunDependsOnlyOnItsSeed(t *testing.T) {
	const source = `
		local t, seen = {}, {}
		for i = 1, 200 do t[i % 2 == 0 and {} or 'k' .. math.random(1e6)] = function() end end
		for k, v in pairs(t) do seen[#seen + 1] = tostring(k) .. tostring(v) end
		for name in pairs(_G) do seen[#seen + 1] = name end
		local function deep(n) return n > 0 and deep(n - 1) + 1 or 0 end
		return {seen, deep(500), tostring(redis), tostring(0/0), collectgarbage('count'), redis.call('GET', 'k') == false}`
	want, wantSteps, err := evaluate(NewEngine(), source, 1)
	require.NoError(t, err)
	used := engineOfOneRunner()
	for _, before := range []string{source, "redis.setresp(3) math.randomseed(5) KEYS[1] = tostring({}) error('x')", runaways["doubled varargs"]} {
		_, _, _ = evaluate(used, before, 2)
		got, steps, err := evaluate(used, source, 1)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, wantSteps, steps)
	}
	other, _, _ := evaluate(used, source, 2)
	require.NotEqual(t, want, other)
}

func engineOfOneRunner() *Engine {
	e := NewEngine()
	e.runners = e.runners[:1]
	return e
}

// A runner uses its first tables again.
func TestATableStartsEmpty(t *testing.T) {
	const fill = `for i = 1, 40 do local t = setmetatable({1, 2, x = 3}, {__index = math}) for j = 1, i do t[j], t['k' .. j] = j, j end end`
	const look = `for i = 1, 40 do local t = {} t[2] = 1 assert(#t == 0 and next(t, 2) == nil and t.x == nil and t.pi == nil) end return 1`
	e := engineOfOneRunner()
	for _, source := range []string{fill, look} {
		_, _, err := evaluate(e, source, 0)
		require.NoError(t, err)
	}
}

func TestNothingSharedCanBeChanged(t *testing.T) {
	e := NewEngine()
	for _, source := range []string{
		"rawset(_G, 'x', 1)", "_G.KEYS = 1", "setmetatable(_G, nil)", "getmetatable(_G).__index = nil", "rawset(getmetatable(''), 'x', 1)",
		"table.insert(math, 1)", "table.sort(redis)", "cjson.encode = nil", "setmetatable(bit, {})", "loadstring('x = 1')()",
		"setmetatable({}, {__newindex = struct}).x = 1",
	} {
		_, _, err := evaluate(e, source, 0)
		require.ErrorContains(t, err, "Attempt to modify a readonly table", source)
	}
}

// No source may panic: evaluate has no recover around it.
func FuzzScript(f *testing.F) {
	for _, source := range []string{
		"local a, b = ... return {a, b, #KEYS, ('x'):format(1):gsub('(.)', '%1')}",
		"return {struct.unpack('>i2c0s', 'ab', 1)}, cmsgpack.unpack('\\145\\1'), cjson.decode('[1,\"\\\\u0041\"]')",
		"local t = {1, 2, x = 3} for k, v in pairs(t) do table.remove(t, 1) table.insert(t, 2, nil) t[k] = nil end return select(2, unpack(t))",
		"return string.find('a(b)', '%f[%w]([^a-c]-)%b()()', -1), string.format('%5.2s%q%c', 1, 2, 3), bit.tohex(1, -3)",
	} {
		f.Add(source)
	}
	e := NewEngine()
	f.Fuzz(func(t *testing.T, source string) {
		first, steps, _ := evaluate(e, source, 0)
		again, stepsAgain, _ := evaluate(e, source, 0)
		require.Equal(t, first, again)
		require.Equal(t, steps, stepsAgain)
	})
}
