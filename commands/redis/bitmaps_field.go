package redis

import (
	"bytes"
	"math"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
)

// A fieldOp is one operation of BITFIELD, on an integer that lies anywhere in a string.
type fieldOp struct {
	offset, width int
	signed        bool
	writes, adds  bool
	operand       int64
	overflow      overflowRule
}

type overflowRule uint8

const (
	overflowWraps overflowRule = iota
	overflowSaturates
	overflowFails
)

// parseFieldOps also returns how many bytes the operations that write need.
func parseFieldOps(o commands.Options, ops []fieldOp) (_ []fieldOp, size int, err error) {
	for overflow := overflowWraps; err == nil && len(o) > 0; {
		op := fieldOp{overflow: overflow}
		switch {
		case o.Take("overflow", 1):
			overflow, err = parseOverflow(&o)
			continue
		case o.Take("get", 2):
		case o.Take("set", 3):
			op.writes = true
		case o.Take("incrby", 3):
			op.writes, op.adds = true, true
		default:
			return nil, 0, commands.ErrSyntax
		}
		if err = op.parseField(o.Next(), o.Next()); err == nil && op.writes {
			op.operand, err = commands.ParseInt(o.Next())
			size = max(size, (op.offset+op.width+7)/8)
		}
		ops = append(ops, op)
	}
	return ops, size, err
}

func parseOverflow(o *commands.Options) (overflowRule, error) {
	switch {
	case o.Take("wrap", 0):
		return overflowWraps, nil
	case o.Take("sat", 0):
		return overflowSaturates, nil
	case o.Take("fail", 0):
		return overflowFails, nil
	}
	return 0, commands.Error("ERR Invalid OVERFLOW type specified")
}

// parseField reads a type such as u8, and an offset in bits or, after #, in fields.
func (op *fieldOp) parseField(kind, offset []byte) (err error) {
	op.signed = bytes.HasPrefix(kind, []byte("i"))
	if op.signed || bytes.HasPrefix(kind, []byte("u")) {
		width, _ := commands.ParseInt(kind[1:])
		op.width = int(width)
	}
	if op.width < 1 || op.width > 64 || op.width == 64 && !op.signed {
		return commands.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	if index, counted := bytes.CutPrefix(offset, []byte("#")); counted {
		op.offset, err = parseBitOffset(index, op.width)
	} else {
		op.offset, err = parseBitOffset(offset, 1)
	}
	return err
}

// wrap keeps the field's width of n's low bits.
func (op *fieldOp) wrap(n int64) int64 {
	unused := 64 - op.width
	if op.signed {
		return n << unused >> unused
	}
	return int64(uint64(n) << unused >> unused)
}

func (op *fieldOp) get(b []byte) (n int64) {
	for i := range op.width {
		n = n<<1 | int64(bitAt(b, op.offset+i))
	}
	return op.wrap(n)
}

// change turns the field from old into n.
func (op *fieldOp) change(b []byte, old, n int64) {
	for i := range op.width {
		if (old^n)>>(op.width-1-i)&1 != 0 {
			flipBit(b, op.offset+i)
		}
	}
}

// next returns what a write makes of the old value, unless it overflows and fails.
func (op *fieldOp) next(old int64) (n int64, ok bool) {
	if !op.adds {
		old = 0
	}
	n = old + op.operand
	_, err := addInts(old, op.operand)
	switch {
	case err == nil && op.wrap(n) == n || op.overflow == overflowWraps:
		return op.wrap(n), true
	case op.overflow == overflowFails:
		return 0, false
	case op.signed && op.operand < 0:
		return math.MinInt64 >> (64 - op.width), true
	case op.signed:
		return math.MaxInt64 >> (64 - op.width), true
	case op.adds && op.operand < 0:
		return 0, true
	}
	return op.wrap(-1), true // to an unsigned SET, a negative number is a large one
}

func bitField(c *commands.Call) error {
	ops, size, err := parseFieldOps(c.Args[2:], make([]fieldOp, 0, 4))
	if err != nil {
		return err
	}
	if size > 0 && !c.Cmd.Is(commands.Writes) {
		return commands.Error("ERR BITFIELD_RO only supports the GET subcommand")
	}
	if size > 0 {
		c.DB.WillWrite(c.Args[1])
	}
	it, err := c.Lookup(c.Args[1], object.String)
	// The string is opened for writing only if it changes, for the sake of WATCH.
	opened := err == nil && size > len(it.Value)
	if opened {
		it.Value, err = extend(c, c.Args[1], &it, int64(size), "setbit")
	}
	if err != nil {
		return err
	}
	c.Array(len(ops))
	for i := range ops {
		op := &ops[i]
		old, n := op.reply(c, it.Value)
		if n == old {
			continue
		}
		if !opened {
			it.Value, opened = c.DB.Extend(c.Args[1], size, "setbit"), true
		}
		c.DB.WillChange(c.Args[1], op.offset/8, (op.offset+op.width+7)/8)
		op.change(it.Value, old, n)
	}
	return nil
}

// reply answers an operation, and returns the field's value before and after it.
func (op *fieldOp) reply(c *commands.Call, b []byte) (old, n int64) {
	old = op.get(b)
	n, ok := op.next(old)
	switch {
	case !op.writes:
		c.Int(old)
		return old, old
	case !ok:
		c.Null()
		return old, old
	case op.adds:
		c.Int(n)
	default:
		c.Int(old)
	}
	return old, n
}
