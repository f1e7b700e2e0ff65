package redis

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// maxLCSCells bounds the product of the two lengths, which is the time and memory.
const maxLCSCells = 1 << 24

func lcs(c *commands.Call) error {
	a, errA := c.Lookup(c.Args[1], object.String)
	b, errB := c.Lookup(c.Args[2], object.String)
	if errA != nil || errB != nil {
		return commands.Error("ERR The specified keys must contain string values")
	}
	var length, indexes, withLength bool
	var shortest int64
	for o := commands.Options(c.Args[3:]); len(o) > 0; {
		var err error
		switch {
		case o.Take("len", 0):
			length = true
		case o.Take("idx", 0):
			indexes = true
		case o.Take("withmatchlen", 0):
			withLength = true
		case o.Take("minmatchlen", 1):
			shortest, err = commands.ParseInt(o.Next())
		default:
			err = commands.ErrSyntax
		}
		if err != nil {
			return err
		}
	}
	if length && indexes {
		return commands.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	cells := (len(a.Value) + 1) * (len(b.Value) + 1)
	if cells > maxLCSCells {
		return commands.Errorf("ERR the product of the two lengths is over the limit of %d", maxLCSCells)
	}
	c.Worked(cells / rules.CellsOfLCS)
	common, runs := commonSubsequence(a.Value, b.Value)
	switch {
	case length:
		c.Count(len(common))
	case indexes:
		c.Map(2)
		c.Text("matches")
		writeRuns(c, slices.DeleteFunc(runs, func(r commonRun) bool { return int64(r.length) < shortest }), withLength)
		c.Text("len")
		c.Count(len(common))
	default:
		c.Bulk(common)
	}
	return nil
}

// A commonRun is a stretch of the subsequence that is unbroken in both strings.
type commonRun struct{ a, b, length int }

// commonSubsequence returns the subsequence, and its runs from last to first.
func commonSubsequence(a, b []byte) (common []byte, runs []commonRun) {
	width := len(b) + 1
	best := make([]uint16, (len(a)+1)*width) // the shorter string has at most 4096 bytes
	for i := range a {
		above, row := best[i*width:], best[(i+1)*width:]
		for j := range b {
			row[j+1] = max(above[j+1], row[j])
			if a[i] == b[j] {
				row[j+1] = above[j] + 1
			}
		}
	}
	for i, j := len(a), len(b); i > 0 && j > 0; {
		switch {
		case a[i-1] == b[j-1]:
			if n := len(runs); n == 0 || runs[n-1].a != i || runs[n-1].b != j {
				runs = append(runs, commonRun{})
			}
			i, j = i-1, j-1
			run := &runs[len(runs)-1]
			*run, common = commonRun{i, j, run.length + 1}, append(common, a[i])
		case best[(i-1)*width+j] > best[i*width+j-1]:
			i--
		default:
			j--
		}
	}
	slices.Reverse(common)
	return common, runs
}

func writeRuns(c *commands.Call, runs []commonRun, withLength bool) {
	c.Array(len(runs))
	for _, run := range runs {
		if withLength {
			c.Array(3)
		} else {
			c.Array(2)
		}
		for _, start := range []int{run.a, run.b} {
			c.Array(2)
			c.Count(start)
			c.Count(start + run.length - 1)
		}
		if withLength {
			c.Count(run.length)
		}
	}
}
