package commands

import (
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands/script/lua"
)

// What a command costs a script, in steps of about 4 ns. Every node must come to
// the same figure, so it rests only on lengths. The reply is paid for as it is read.

// maxCommandSteps lets a script run a few commands however large their keys are,
// as a client can, and yet not loop over them.
const maxCommandSteps = lua.MaxSteps / 4

func callSteps(args [][]byte) int { return 30*len(args) + sizeOf(args)/8 }

// worked charges a script, if there is one, for steps that no price can foresee.
func (c *Call) worked(steps int) { c.scripting.unseen += steps }

// copied is worked for bytes that were copied or compared.
func (c *Call) copied(n int) { c.worked(n / 16) }

// A price is for a command that may work far more than its arguments and reply show.
type price struct {
	flat       int
	perElement int  // of its keys, before it runs; a string has one for each 64 bytes
	perKey     int  // of the database
	perGrowth  int  // of an element that it adds to a string or filter
	counted    bool // its COUNT bounds the elements or keys
}

func priceOf(cmd *Command) price {
	switch cmd.Name {
	case "keys":
		return price{perKey: 10}
	case "scan":
		return price{perKey: 25, counted: true}
	case "hscan", "sscan", "zscan":
		return price{perElement: 25, counted: true}
	case "lrem", "linsert", "lpos", "bitcount", "bitpos", "invalidate":
		return price{perElement: 3}
	case "sinter", "sunion", "sdiff", "sintercard", "sinterstore", "sunionstore", "sdiffstore", "bitop", "copy":
		return price{perElement: 40}
	case "zinter", "zunion", "zdiff", "zintercard", "zinterstore", "zunionstore", "zdiffstore", "zrangestore", "sort", "sort_ro":
		return price{perElement: 150}
	case "setrange", "setbit", "bitfield", "bf.reserve", "bf.insert", "bf.add", "bf.madd":
		return price{perGrowth: 16}
	case "incrbyfloat", "hincrbyfloat", "randomkey":
		return price{flat: 600}
	case "flushdb", "flushall", "swapdb", "guard.del":
		return price{flat: maxCommandSteps / 32}
	case "lcs", "guard.set", "bf.rebuild|begin":
		return price{flat: maxCommandSteps / 4}
	}
	return price{}
}

// measure counts the elements under a command's keys, if its price depends on them.
func (c *Call) measure(p price, cmd *Command, args [][]byte) (elements int) {
	if p.perElement == 0 && p.perGrowth == 0 {
		return 0
	}
	for key := range cmd.Keys.In(args) {
		it, _ := c.db.Get(key)
		if it.Kind == object.Filter {
			elements += int(it.Object.Size() / 64)
		} else if collection, ok := it.Object.(container); ok {
			elements += collection.Len() + int(collection.Size()/visitBytes)
		}
		elements += len(it.Value) / 64
	}
	return elements
}

// extraSteps prices a command that has run.
func (c *Call) extraSteps(p price, cmd *Command, args [][]byte, before int) int {
	if p == (price{}) {
		return 0
	}
	elements, keys := before, c.db.Len()
	if p.counted {
		count := scanCount(args)
		elements, keys = min(elements, count), min(keys, count)
	}
	steps := p.flat + (p.perElement*elements+p.perKey*keys)*(1+sizeOf(args)/256) // a long pattern is slow to match
	if p.perGrowth > 0 {
		steps += p.perGrowth * max(c.measure(p, cmd, args)-before, 0)
	}
	return steps
}

// scanCount returns at least the COUNT of a scan.
func scanCount(args [][]byte) int {
	count := int64(10)
	for i := 1; i < len(args); i++ {
		if n, _ := ParseInt(args[i]); Is(args[i-1], "count") {
			count = max(count, n)
		}
	}
	return int(count)
}
