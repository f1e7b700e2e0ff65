package redis

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func incr(sign int64) func(*commands.Call) error {
	return func(c *commands.Call) (err error) {
		by := int64(1)
		if len(c.Args) == 3 {
			by, err = commands.ParseInt(c.Args[2])
			if err != nil {
				return err
			}
		}
		if sign < 0 && by == math.MinInt64 {
			return commands.Error("ERR decrement would overflow")
		}
		it, err := c.Lookup(c.Args[1], object.String)
		n := int64(0)
		if it.Kind == object.String {
			n, err = commands.ParseInt(it.Value)
		}
		if err == nil {
			n, err = addInts(n, sign*by)
		}
		if err != nil {
			return err
		}
		var digits [20]byte
		it.Kind, it.Value = object.String, strconv.AppendInt(digits[:0], n, 10)
		c.DB.Put(c.Args[1], &it, "incrby")
		c.Int(n)
		return nil
	}
}

func addInts(a, b int64) (int64, error) {
	if sum := a + b; sum > a == (b > 0) {
		return sum, nil
	}
	return 0, errOverflow
}

func incrByFloat(c *commands.Call) error {
	it, err := c.Lookup(c.Args[1], object.String)
	if err != nil {
		return err
	}
	n, ok := new(big.Float), true
	if it.Kind == object.String {
		n, ok = parseLongDouble(it.Value)
	}
	by, byOK := parseLongDouble(c.Args[2])
	if !ok || !byOK {
		return errNotFloat
	}
	it.Value, err = addLongDoubles(c, n, by)
	if err != nil {
		return err
	}
	it.Kind = object.String
	c.DB.Put(c.Args[1], &it, "incrbyfloat")
	c.Bulk(it.Value)
	return nil
}

// Redis adds decimals as x87 long doubles, which is why 0.1 + 0.2 is 0.3 there.
// These are their bits of precision and their range of exponents.
const (
	longDoubleBits   = 64
	longDoubleMaxExp = 16384
	longDoubleMinExp = -16445
	longDoubleMaxLen = 5 << 10
)

func parseLongDouble(arg []byte) (*big.Float, bool) {
	text := strings.Replace(strings.ToLower(string(arg[:min(len(arg), longDoubleMaxLen)])), "infinity", "inf", 1)
	base := 10
	if strings.HasPrefix(strings.TrimLeft(text, "+-"), "0x") {
		base = 0
	} else if strings.Contains(text, "p") {
		return nil, false
	}
	f, _, err := big.ParseFloat(text, base, longDoubleBits, big.ToNearestEven)
	if err != nil || len(arg) >= longDoubleMaxLen || strings.Contains(text, "_") || f.IsInf() && !strings.HasSuffix(text, "inf") {
		return nil, false
	}
	exp := f.MantExp(nil)
	return f, exp <= longDoubleMaxExp && exp >= longDoubleMinExp
}

// addLongDoubles returns the sum with up to 17 decimals, and never an exponent.
func addLongDoubles(c *commands.Call, a, b *big.Float) ([]byte, error) {
	// Digits are found one by one, so a number far from 1 is slow.
	exponent := max(a.MantExp(nil), -a.MantExp(nil), b.MantExp(nil), -b.MantExp(nil))
	c.Worked(rules.FloatSteps + exponent*exponent/rules.SquaredDigits)
	sum := new(big.Float).SetPrec(longDoubleBits)
	if a.IsInf() || b.IsInf() || sum.Add(a, b).MantExp(nil) > longDoubleMaxExp {
		return nil, commands.Error("ERR increment would produce NaN or Infinity")
	}
	text := strings.TrimSuffix(strings.TrimRight(sum.Text('f', 17), "0"), ".")
	if text == "-0" {
		text = "0"
	}
	return []byte(text), nil
}
