//go:build external

package differential

import (
	"slices"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/tests/grammar"
)

type command = grammar.Command

// realign returns what brings two servers together again after a command.
func realign(c command) []command {
	switch {
	case c.Name() == "SPOP" && len(c) > 1:
		return []command{{"SCARD", c[1]}, {"DEL", c[1], "scratch"}}
	case c.Name() == "SET" && (c.Has("EXAT") || c.Has("PXAT")):
		return []command{{"EXISTS", c[1]}} // DBSIZE counts an expired key until it is noticed
	case c.Name() == "BITFIELD" && c.Has("FAIL"):
		return []command{{"APPEND", c[1], ""}} // Redis hides from WATCH a string that a failed write grew
	}
	return nil
}

// repeatable reports whether two Redis servers would agree on a command, and
// survive it.
func repeatable(c command) bool {
	switch name := c.Name(); name {
	case "SET", "SETEX", "PSETEX", "GETEX", "EXPIRE", "PEXPIRE":
		timed := name != "SET" || c.Has("EX") || c.Has("PX")
		return !timed || !slices.ContainsFunc(c, racesTheClock)
	case "SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER":
		return !c.Has(grammar.MinusMaxInt)
	case "HINCRBYFLOAT", "HSET", "HMSET", "HSETNX":
		return !c.Has("1e400") // its 401 digits would cost a small hash its order
	case "SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE":
		return len(c) == 1 || !strings.HasPrefix(c[1], "set") // those have an order to keep
	case "SORT", "SORT_RO":
		// Damage can turn any sort into one that leaves a set in its own order.
		by := slices.Index(c, "BY") + 1
		unsorted := by > 0 && by < len(c) && !strings.Contains(c[by], "*")
		return !unsorted || c.Has("STORE") || strings.HasPrefix(c[1], "list") || strings.HasPrefix(c[1], "zset")
	case "ZRANGESTORE":
		return !c.Has("BYLEX") || len(c) > 2 && strings.HasPrefix(c[2], "lex")
	default:
		byLex := strings.Contains(name, "LEX") || c.Has("BYLEX")
		return !byLex || len(c) > 1 && strings.HasPrefix(c[1], "lex")
	}
}

// racesTheClock reports whether arg, taken as a time to live, might run out
// during the test or be given twice, so that GT and LT depend on timing.
func racesTheClock(arg string) bool {
	n, err := strconv.ParseInt(arg, 10, 64)
	return err == nil && n > 0 && n < 1<<62 && (n < grammar.ShortestTTL || n == 1<<32)
}
