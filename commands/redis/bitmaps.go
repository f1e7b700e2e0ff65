package redis

import (
	"encoding/binary"
	"math/bits"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

const (
	errBitOffset = commands.Error("ERR bit offset is not an integer or out of range")
	// maxBitopBytes bounds the sources of one BITOP, which may name a key many times.
	maxBitopBytes = 4 << 30
)

func bitmapCommands() []commands.Command {
	const grows = commands.Writes | commands.Grows
	const fields = "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW <WRAP|SAT|FAIL>]"
	return []commands.Command{
		{Name: "setbit", Args: "key offset bit", Arity: 4, Keys: commands.OneKey, Flags: grows, Run: setBit, Summary: "Sets or clears a bit of a string, and returns what it was."},
		{Name: "getbit", Args: "key offset", Arity: 3, Keys: commands.OneKey, Flags: commands.Reads, Run: getBit, Summary: "Returns a bit of a string."},
		{Name: "bitcount", Args: "key [start end [BYTE|BIT]]", Arity: -2, Keys: commands.OneKey, Flags: commands.Reads, Run: bitCount, Summary: "Counts the bits that are set."},
		{Name: "bitpos", Args: "key bit [start [end [BYTE|BIT]]]", Arity: -3, Keys: commands.OneKey, Flags: commands.Reads, Run: bitPos, Summary: "Finds the first bit that is set, or clear."},
		{Name: "bitop", Args: "<AND|OR|XOR|NOT> destination key [key ...]", Arity: -4, Keys: commands.Keys{First: 2, Last: -1, Step: 1}, Flags: grows, Run: bitOp, Summary: "Combines strings bit by bit, and stores the result."},
		{Name: "bitfield", Args: fields, Arity: -2, Keys: commands.OneKey, Flags: grows, Run: bitField, Summary: "Reads and changes integers of any width in a string; takes any number of operations."},
		{Name: "bitfield_ro", Args: "key [GET type offset [GET type offset ...]]", Arity: -2, Keys: commands.OneKey, Flags: commands.Reads, Run: bitField, Summary: "BITFIELD that only reads."},
	}
}

// parseBitOffset reads an offset, in units of so many bits.
func parseBitOffset(arg []byte, unit int) (int, error) {
	n, err := parseAtLeast(arg, 0, errBitOffset)
	if n > (MaxString*8-1)/unit {
		return 0, errBitOffset
	}
	return n * unit, err
}

// bitAt returns a bit, counted from the top of the first byte. Past the end all are 0.
func bitAt(b []byte, offset int) byte {
	if offset/8 >= len(b) {
		return 0
	}
	return b[offset/8] >> (7 - offset%8) & 1
}

func flipBit(b []byte, offset int) { b[offset/8] ^= 0x80 >> (offset % 8) }

func getBit(c *commands.Call) error {
	offset, err := parseBitOffset(c.Args[2], 1)
	if err != nil {
		return err
	}
	it, err := c.Lookup(c.Args[1], object.String)
	c.Count(int(bitAt(it.Value, offset)))
	return err
}

func setBit(c *commands.Call) error {
	offset, err := parseBitOffset(c.Args[2], 1)
	if err != nil {
		return err
	}
	if arg := string(c.Args[3]); arg != "0" && arg != "1" {
		return commands.Error("ERR bit is not an integer or out of range")
	}
	c.DB.WillWrite(c.Args[1])
	it, err := c.Lookup(c.Args[1], object.String)
	if err != nil {
		return err
	}
	old, bit := bitAt(it.Value, offset), c.Args[3][0]-'0'
	c.Count(int(old))
	if old == bit && offset/8 < len(it.Value) {
		return nil
	}
	value, err := extend(c, c.Args[1], &it, int64(offset/8+1), "setbit")
	if err == nil && old != bit {
		c.DB.WillChange(c.Args[1], offset/8, offset/8+1)
		flipBit(value, offset)
	}
	return err
}

// parseBitUnit returns how many bits the unit at the start of args has.
func parseBitUnit(args [][]byte) (int, error) {
	if len(args) == 0 {
		return 8, nil
	}
	inBits, err := parseEither(args[0], "byte", "bit")
	if inBits {
		return 1, nil
	}
	return 8, err
}

// bitRange turns inclusive offsets in some unit into bounds in bits.
func bitRange(b []byte, start, end, unit int) (from, to int) {
	low, high := stringRange(int64(start), int64(end), int64(len(b)*8/unit))
	return int(low) * unit, int(high) * unit
}

func bitCount(c *commands.Call) error {
	it, err := c.Lookup(c.Args[1], object.String)
	start, end, unit := 0, -1, 8
	switch n := len(c.Args); {
	case it.Kind != object.String || n == 2:
	case n != 4 && n != 5:
		return commands.ErrSyntax
	default:
		// As in Redis, the unit of a range that runs backwards is not looked at.
		start, end, err = parseTwoInts(c.Args[2:])
		if err == nil && (start >= 0 || start <= end) {
			unit, err = parseBitUnit(c.Args[4:])
		}
	}
	from, to := bitRange(it.Value, start, end, unit)
	c.Worked((to - from) / 8 / rules.BytesCounted)
	c.Count(countBits(it.Value, from, to))
	return err
}

func countBits(b []byte, from, to int) int {
	if from == to {
		return 0
	}
	b = b[from/8 : (to+7)/8]
	return countOnes(b) - bits.OnesCount8(b[0]&^(0xff>>(from%8))) - bits.OnesCount8(b[len(b)-1]&^(0xff<<(-to&7)))
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

func bitPos(c *commands.Call) error {
	bit, err := commands.ParseInt(c.Args[2])
	if err != nil {
		return err
	}
	if bit != 0 && bit != 1 {
		return commands.Error("ERR The bit argument must be 1 or 0.")
	}
	it, err := c.Lookup(c.Args[1], object.String)
	if it.Kind != object.String {
		c.Int(-bit) // a missing string is all zeros
		return err
	}
	from, to, err := parseBitPosRange(it.Value, c.Args[3:])
	pos := findBit(it.Value, byte(bit), from, to)
	c.Copied((pos - from) / 8)
	// Unless an end is given, the zeros past the string count too.
	if pos == to && (bit == 1 || from == to || len(c.Args) > 4) {
		pos = -1
	}
	c.Count(pos)
	return err
}

func parseBitPosRange(b []byte, args [][]byte) (from, to int, err error) {
	if len(args) > 3 {
		return 0, 0, commands.ErrSyntax
	}
	start, end, unit := int64(0), int64(-1), 8
	if len(args) > 0 {
		start, err = commands.ParseInt(args[0])
	}
	if err == nil && len(args) > 1 {
		unit, err = parseBitUnit(args[2:])
		if err == nil {
			end, err = commands.ParseInt(args[1])
		}
	}
	if start < 0 { // unlike other ranges, one that lies wholly before the string has its first unit
		start = max(start+int64(len(b)*8/unit), 0)
	}
	from, to = bitRange(b, int(start), int(end), unit)
	return from, to, err
}

// findBit returns the first offset in a range that has this bit, or else to.
func findBit(b []byte, bit byte, from, to int) int {
	others := uint64(bit) - 1
	for ; from < to; from++ {
		for from%8 == 0 && to-from > 64 && word(b[from/8:]) == others {
			from += 64
		}
		if bitAt(b, from) == bit {
			break
		}
	}
	return from
}

func bitOp(c *commands.Call) error {
	combine, err := parseBitOp(c.Args[1], len(c.Args)-3)
	if err != nil {
		return err
	}
	sources, size, total := make([][]byte, len(c.Args)-3), 0, 0
	for i, key := range c.Args[3:] {
		it, err := c.Lookup(key, object.String)
		if err != nil {
			return err
		}
		sources[i], size, total = it.Value, max(size, len(it.Value)), total+len(it.Value)
	}
	switch {
	case total > maxBitopBytes:
		return commands.Errorf("ERR the sources have %d bytes together, over the limit of 4 GiB", total)
	case size == 0:
		c.DB.Delete(c.Args[2], cachestore.DelEvent)
	default:
		if err := c.NeedRoom(size); err != nil {
			return err
		}
		c.Allocated(size + total/2)
		c.DB.Put(c.Args[2], &cachestore.Item{Kind: object.String, Value: combine.run(sources, size)}, cachestore.SetEvent)
	}
	c.Count(size)
	return nil
}

type bitOperator uint8

const (
	bitAnd bitOperator = iota
	bitOr
	bitXor
	bitNot
)

func parseBitOp(arg []byte, sources int) (bitOperator, error) {
	for op, name := range [...]string{bitAnd: "and", bitOr: "or", bitXor: "xor", bitNot: "not"} {
		switch {
		case !commands.Is(arg, name):
		case bitOperator(op) == bitNot && sources != 1:
			return 0, commands.Error("ERR BITOP NOT must be called with a single source key.")
		default:
			return bitOperator(op), nil
		}
	}
	return 0, commands.ErrSyntax
}

// run combines sources, as if each were padded with zeros to size bytes.
func (op bitOperator) run(sources [][]byte, size int) []byte {
	result := make([]byte, size)
	if op != bitNot {
		copy(result, sources[0])
		sources = sources[1:]
	}
	live := result // under AND, the bytes past this slice are already zero, and stay so
	for _, source := range sources {
		if op == bitAnd && len(source) < len(live) {
			clear(live[len(source):])
			live = live[:len(source)]
		}
		op.fold(live, source[:min(len(source), len(live))])
	}
	return result
}

func (op bitOperator) fold(into, source []byte) {
	for ; len(source) >= 8; into, source = into[8:], source[8:] {
		binary.LittleEndian.PutUint64(into, op.apply(word(into), word(source)))
	}
	for i, x := range source {
		into[i] = byte(op.apply(uint64(into[i]), uint64(x)))
	}
}

func (op bitOperator) apply(a, b uint64) uint64 {
	switch op {
	case bitAnd:
		return a & b
	case bitOr:
		return a | b
	case bitXor:
		return a ^ b
	}
	return ^b
}

func countOnes(b []byte) (n int) {
	for ; len(b) >= 32; b = b[32:] {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(b)) + bits.OnesCount64(binary.LittleEndian.Uint64(b[8:]))
		n += bits.OnesCount64(binary.LittleEndian.Uint64(b[16:])) + bits.OnesCount64(binary.LittleEndian.Uint64(b[24:]))
	}
	for _, x := range b {
		n += bits.OnesCount8(x)
	}
	return n
}
