package rules

// This file says what work costs, in steps. The count decides where a pipeline's turn, a
// script and a transaction end, so it is frozen. A step stood for 4 ns when the prices
// were set, and code that becomes faster or slower keeps its price. The Lua interpreter
// has its own prices, beside its operations, and those are frozen in the same way.

// What one element, key or operation costs.
const (
	PassSteps  = 3   // to go past an element of a list, or to try a glob on a name
	EntrySteps = 10  // to come to an entry of a table
	VisitSteps = 40  // to look an element up, or to add it
	RankSteps  = 150 // to do that and put it in order
	FloatSteps = 600 // to add two decimals
	FlushSteps = 50_000

	ArgumentSteps = 30 // for a script to pass one to a command

	ParseSteps   = 4000 // for each byte of a guard's pattern, since a few can name a large class
	CompileSteps = 300  // for each unit of its PatternSize
)

// How much of something one step pays for.
const (
	BytesCopied   = 16 // or compared
	BytesStored   = 8  // in fresh memory
	BytesCounted  = 64 // by BITCOUNT
	BytesGlobbed  = 4  // by a glob that has no text between two stars
	CellsOfLCS    = 2
	PlacesCounted = 2 // of a guard's running loads
	PlacesMoved   = 4
	// SquaredDigits is for a decimal with a large exponent, whose cost is its square.
	SquaredDigits = 1024
)

// BytesPerVisit is how much of a long element counts as one more visit.
const BytesPerVisit = 256

// A pipeline's turn ends once it has spent TurnSteps, or replied with TurnReplies bytes.
const (
	TurnSteps   = 6_000_000
	TurnReplies = 8 << 20
)

// BatchSteps is what one node's writes may spend in an entry. The rest of them are left for
// a later one.
const BatchSteps = 60_000_000

// ReplyElement is what each element of a reply counts for, besides the strings that the
// reply carries. How numbers are spelled and replies are framed does not count.
const ReplyElement = 32

// MessageSize is what an error or a status of n bytes counts for. Corral's own words
// count for nothing, so that they can be changed, but a script's may be of any length.
func MessageSize(n int) int { return n &^ (1<<10 - 1) }

// Limits bound the work for which every other client of every node has to wait.
type Limits struct {
	ScriptSteps int
	scriptBytes int64
	// ScriptCommandSteps is the most that a script pays for one command. So it can run a
	// few however large their keys are, as a client can, and yet not loop over them.
	ScriptCommandSteps int
	TransactionSteps   int
	PatternSize        int
}

var limits = [...]Limits{
	V1: {ScriptSteps: 12_000_000, scriptBytes: 64 << 20, ScriptCommandSteps: 3_000_000, TransactionSteps: 240_000_000, PatternSize: 2000},
	V2: {ScriptSteps: 600_000_000, scriptBytes: 512 << 20, ScriptCommandSteps: 150_000_000, TransactionSteps: 1_200_000_000, PatternSize: 4000},
}

// Limits returns the limits under these rules.
func (v Version) Limits() *Limits { return &limits[v] }

// ScriptBytes is what one run of a script may allocate, garbage included. It grows with the
// memory limit, since a script that a small node cannot hold would end it at every replay.
func (l *Limits) ScriptBytes(maxMemory int64) int {
	if maxMemory == 0 {
		return int(l.scriptBytes)
	}
	return int(min(l.scriptBytes, 64<<20+min(maxMemory, l.scriptBytes)))
}
