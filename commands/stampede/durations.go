package stampede

import (
	"math"
	"strconv"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/commands"
)

// Times in the keyspace are milliseconds.
const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour

	// go-redis sends a time.Duration as bare nanoseconds, which this catches.
	maxBareSeconds = 30 * day
)

// A durationArg is one of the durations that Corral's own commands take.
type durationArg struct {
	name      string
	limit     int64
	limitText string
	zeroOK    bool
}

var (
	ttlArg    = durationArg{"ttl", loads.MaxDuration, "10 years", false}
	staleArg  = durationArg{"STALE", loads.MaxDuration, "10 years", true}
	jitterArg = durationArg{"JITTER", loads.MaxDuration, "10 years", true}
	lockArg   = durationArg{"LOCK", hour, "1h", false}
	extendArg = durationArg{"duration", hour, "1h", false}
	holdArg   = durationArg{"HOLD", guards.MaxHold, "60s", false}
	waitArg   = durationArg{"WAIT", minute, "60s", true}
)

var durationUnits = []struct {
	name string
	ms   float64
}{{"d", day}, {"h", hour}, {"m", minute}, {"s", second}, {"ms", 1}, {"us", 1e-3}, {"µs", 1e-3}, {"ns", 1e-6}}

// parse reads "250ms", "1h30m", "7d" or a bare number of seconds. It is on the
// path of a hit, and time.ParseDuration has no days and allocates.
func (a *durationArg) parse(arg []byte) (int64, error) {
	if seconds, ok := parseDecimal(arg); ok {
		if ms := seconds * second; ms > maxBareSeconds && a.limit > maxBareSeconds {
			return 0, a.err(arg, "is over the limit of 30 days without a unit, and "+a.limitText+" with one")
		}
		return a.check(arg, seconds*second)
	}
	ms := 0.0
	for rest := arg; ; {
		number, after := cutNumber(rest, true)
		name, after := cutNumber(after, false)
		n, ok := parseDecimal(number)
		unit := unitOf(name)
		if !ok || unit == 0 {
			return 0, a.err(arg, "is not a duration")
		}
		// The conversion keeps the product from being fused into the sum, which
		// only some processors would do.
		ms, rest = ms+float64(n*unit), after
		if len(rest) == 0 || n < 0 {
			return a.check(arg, math.Copysign(ms, n))
		}
	}
}

func unitOf(name []byte) float64 {
	for _, unit := range durationUnits {
		if commands.Is(name, unit.name) {
			return unit.ms
		}
	}
	return 0
}

// cutNumber splits off the leading bytes that are part of a number, or that are not.
func cutNumber(text []byte, number bool) (head, rest []byte) {
	n := 0
	for n < len(text) && (text[n]-'0' <= 9 || text[n] == '.' || text[n] == '-') == number {
		n++
	}
	return text[:n], text[n:]
}

func (a *durationArg) check(arg []byte, ms float64) (int64, error) {
	switch {
	case ms < 0:
		return 0, a.err(arg, "is negative")
	case ms == 0 && !a.zeroOK:
		return 0, a.err(arg, "is zero")
	case ms > float64(a.limit):
		return 0, a.err(arg, "is over the limit of "+a.limitText)
	case ms > 0 && ms < 1:
		return 1, nil
	}
	return int64(math.Round(ms)), nil
}

func (a *durationArg) err(arg []byte, problem string) error {
	return commands.Errorf("ERR %s %.40q %s (a bare number is seconds; a unit makes it 250ms, 10s, 5m, 1h or 7d)", a.name, arg, problem)
}

// parseDecimal accepts plain decimals only, not "inf" or "0x10".
func parseDecimal(arg []byte) (float64, bool) {
	if n, err := commands.ParseInt(arg); err == nil {
		return float64(n), true
	}
	if _, rest := cutNumber(arg, true); len(rest) > 0 {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(arg), 64)
	return f, err == nil
}

// parseTTL reads a duration, EX seconds or PX milliseconds.
func parseTTL(o *commands.Options) (int64, error) {
	unit := 0.0
	switch {
	case o.Take("ex", 1):
		unit = second
	case o.Take("px", 1):
		unit = 1
	default:
		return ttlArg.parse(o.Next())
	}
	arg := o.Next()
	n, ok := parseDecimal(arg)
	if !ok {
		return 0, ttlArg.err(arg, "is not a number")
	}
	return ttlArg.check(arg, n*unit)
}

// parseStale reads the value of STALE into a.
func parseStale(a *loads.Aging, arg []byte) (err error) {
	a.HasStale, a.Stale = true, loads.Forever
	if !commands.Is(arg, "forever") {
		a.Stale, err = staleArg.parse(arg)
	}
	return err
}

// parseJitter reads the value of JITTER into a.
func parseJitter(a *loads.Aging, arg []byte) (err error) {
	a.HasJitter, a.Jitter, a.JitterPPM = true, 0, 0
	if len(arg) == 0 || arg[len(arg)-1] != '%' {
		a.Jitter, err = jitterArg.parse(arg)
		return err
	}
	percent, ok := parseDecimal(arg[:len(arg)-1])
	if !ok || percent < 0 || percent > 100 {
		return commands.Errorf("ERR JITTER %.40q is not a share from 0%% to 100%%", arg)
	}
	a.JitterPPM = int64(math.Round(percent * 1e4))
	return nil
}

// formatDuration writes ms in the largest unit that divides it.
func formatDuration(ms int64) string {
	for _, unit := range durationUnits {
		if size := int64(unit.ms); ms != 0 && size > 1 && ms%size == 0 {
			return strconv.FormatInt(ms/size, 10) + unit.name
		}
	}
	return strconv.FormatInt(ms, 10) + "ms"
}
