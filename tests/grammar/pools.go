package grammar

import (
	"strconv"
	"strings"
)

// Values that a test may have to tell from the others.
const (
	maxInt      = "9223372036854775807"
	minInt      = "-9223372036854775808"
	MinusMaxInt = "-" + maxInt
	ShortestTTL = 10_000_000
	FarTime     = 5e12 // far ahead, both in seconds and in milliseconds
)

func (g *Generator) oneOf(words ...string) string { return words[g.IntN(len(words))] }

func (g *Generator) between(low, high int) string { return strconv.Itoa(low + g.IntN(high-low+1)) }

// rarely returns one of the words one time in n, and otherwise usual.
func (g *Generator) rarely(n int, usual string, words ...string) string {
	if g.IntN(n) == 0 {
		return g.oneOf(words...)
	}
	return usual
}

// draw returns a word from the named pool.
func (g *Generator) draw(pool string) string {
	switch pool {
	case "key":
		return g.oneOf("string", "counter", "bitmap", "hash", "set", "zset", "list") + g.between(1, 4)
	case "string", "counter", "bitmap", "hash", "set", "zset", "list":
		return g.rarely(40, pool+g.between(1, 4), g.draw("key"))
	case "lex":
		return pool + g.between(1, 2)
	case "member":
		return g.member()
	case "value":
		return g.rarely(3, g.member(), "hello world", "a\r\nb", "\xff\x00", "ohmytext", "mynewtext")
	case "bytes":
		return strings.Repeat(g.oneOf("\x00", "\xff", "\xff\xf0", "\x00\x01"), g.IntN(20)) + g.member()
	case "edge":
		return g.rarely(4, g.oneOf("[", "(")+g.member(), "-", "+")
	case "pattern":
		return g.oneOf("*", "?", "*1", "[a-c]*", "[^a-h]*", "s*[12]", `\a`, "*e*", "[", "[c-a]", "??*", "")
	case "lookup":
		return g.oneOf("#", "w:*", "h:*->f", "h:*->", "h:*", "w:*->f", "string*", "hash*->a", "plain")
	case "type":
		return g.rarely(2, g.oneOf("i", "u")+g.between(1, 64), "u8", "i8", "i64", "u63", "i1", "u1")
	case "slot":
		return "#" + g.between(0, 6)
	case "junk":
		return g.oneOf("", " ", "x", "0", "1", "-1", "2", "01", "+1", "-0", "1 ", " 1", "1.5", "1e2", "0x10", "1_0",
			"nan", "inf", "-inf", "1e400", "1e-400", "(", "(1", "[", "-", "+", "*", "#", "4294967296",
			maxInt, minInt, MinusMaxInt, "9223372036854775808",
			"NX", "GT", "GET", "COUNT", "LIMIT", "WITHSCORES", "REV", "LEFT", "MIN", "BIT")
	}
	return g.drawNumber(pool)
}

func (g *Generator) member() string {
	if g.Large && g.IntN(2) == 0 {
		return g.rarely(1000, "m"+g.between(0, 999), strings.Repeat("long", 17), strings.Repeat("longer", 500))
	}
	return g.oneOf("a", "b", "c", "d", "aa", "ab", "B", "", "1", "2", "3", "10", "-5", "1.5", "007")
}

func (g *Generator) drawNumber(pool string) string {
	reach := 8
	if g.Large && g.IntN(2) == 0 {
		reach = 600
	}
	switch pool {
	case "number":
		return g.rarely(50, g.between(-reach, reach), maxInt, minInt, "70000")
	case "index":
		return g.rarely(3, g.between(-reach, reach), "0", "-1")
	case "count":
		return g.rarely(5, g.between(0, reach/2), "-1", "-3")
	case "int":
		return g.rarely(8, g.between(-300, 300), maxInt, minInt, "4611686018427387904", "-4611686018427387905", "0")
	case "float":
		return g.rarely(4, g.between(-50, 50)+"."+g.between(0, 999), "0.1", "3", "5.0e3", "1e17", "1e-9", "-.5")
	case "score":
		return g.rarely(4, g.between(-reach, reach), "0", "-0", "1.5", "0.1", "-2.25", "inf", "-inf", "+inf",
			"1e20", "1e-7", "0.00001234", "1234567.125", "1e308", "9007199254740993", "1700000000123",
			"12345.678901234", "0.000125", "4611686018427387903", "1.2345678901234e20", "1.234567890123e20")
	case "bound":
		return g.oneOf("", "", "(") + g.rarely(4, g.draw("score"), "-inf", "+inf")
	case "bit":
		return g.between(0, 1)
	case "offset":
		return g.between(0, 20*reach)
	case "bitindex":
		return g.between(-20*reach, 20*reach)
	case "db":
		return g.between(0, 2)
	case "timeout":
		return g.oneOf("0", "1", "0.01")
	case "ttl":
		return g.rarely(8, g.between(ShortestTTL, 200*ShortestTTL), "0", "-1")
	case "time":
		return g.rarely(8, g.between(FarTime, FarTime+3), "0", "-1", "1000")
	}
	panic("no pool is named " + pool)
}
