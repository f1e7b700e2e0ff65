package lua

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// A step is about 4 ns of work. The prices in this package and in its libraries decide
// where a logged script stops, so they are frozen, whatever becomes of the real costs.
const (
	// MaxBytes is above any run's budget. It keeps sizes from overflowing.
	MaxBytes = 1 << 30

	bytesPerStep = 16
	// maxDepth bounds the Go stack. A call takes as much as its function's code is nested.
	maxDepth = 40_000
	// MaxResults bounds the values that a library function returns at once.
	MaxResults = 8000
)

// A State runs one program at a time. Nothing is left of one for the next.
type State struct {
	// Host is for the functions that the embedder has added.
	Host any
	// Seed starts the random numbers of the next run.
	Seed uint64

	env   *Env
	stack []Value // each call's locals, and above them arguments and results in transit
	frame
	callers []int     // the line of each call in progress; 0 where Go made it
	native  *Function // the one that is running
	tail    Value     // the function of a pending tail call
	used    int       // how much of the stack may still hold values

	// Most runs need no memory but this, and so leave little garbage.
	tables []Table         // the inputs, and then the first tables that a run makes
	made   int             // how many of them are in use
	texts  strings.Builder // short strings lie end to end here

	maxSteps, maxBytes int
	steps, bytes       int // what is left
	raised             *Error
	ids                map[any]int64
	random             rand.PCG
}

// A frame is what a call must restore.
type frame struct {
	base    int
	cells   []*Value
	varargs []Value
	line    int
	depth   int
}

// NewState returns a State that runs programs compiled for env.
func (env *Env) NewState() *State {
	const spareTables = 16
	s := &State{env: env, ids: map[any]int64{}, tables: make([]Table, len(env.inputs)+spareTables)}
	s.Reset()
	s.SetBudget(math.MaxInt, MaxBytes)
	return s
}

// Reset forgets the last run, whose tables must no longer be used.
func (s *State) Reset() {
	const kept = 1 << 12
	if cap(s.stack) > kept || len(s.ids) > 0 {
		s.stack, s.ids = nil, map[any]int64{}
	}
	clear(s.stack[:min(s.used, cap(s.stack))])
	for i := range s.made {
		s.tables[i].reset()
	}
	s.made = len(s.env.inputs)
	s.stack, s.callers, s.frame, s.used = s.stack[:0], s.callers[:0], frame{}, 0
	s.raised = nil
}

// SetBudget says how many steps the next run may take, and how many bytes it may allocate.
func (s *State) SetBudget(steps, bytes int) {
	s.maxSteps, s.maxBytes = steps, bytes
	s.steps, s.bytes = steps, bytes
}

// SetInput fills the i'th of the Env's inputs.
func (s *State) SetInput(i int, list [][]byte) {
	t := &s.tables[i]
	s.Alloc(len(list) * valueBytes)
	t.array = Reserve(t.array, len(list))
	for _, b := range list {
		t.array = append(t.array, s.Copy(b))
	}
}

// Spent returns the steps taken since SetBudget.
func (s *State) Spent() int { return s.maxSteps - s.steps }

// Random returns the next number in [0, 1).
func (s *State) Random() float64 {
	s.random.Seed(s.Seed, 0)
	s.Seed = s.random.Uint64()
	return float64(s.Seed>>11) / (1 << 53)
}

// Step charges for n steps of work.
func (s *State) Step(n int) {
	s.steps -= n
	if s.steps < 0 {
		s.exhausted()
	}
}

//go:noinline
func (s *State) exhausted() {
	s.Abort(fmt.Errorf("ERR the script is over the limit of %d steps", s.maxSteps))
}

// Scan charges for reading n bytes at the speed of memory.
func (s *State) Scan(n int) { s.Step(n / bytesPerStep) }

// Alloc charges for n bytes. Nothing is given back, since no two nodes collect
// garbage at the same moment.
func (s *State) Alloc(n int) {
	if n > s.bytes {
		s.Abort(fmt.Errorf("ERR the script is over the limit of %d MiB allocated", s.maxBytes>>20))
	}
	s.bytes -= n
	s.Scan(n)
}

// Reserve makes room for n more elements. It doubles a slice that is full, where
// append would leave four times its final size behind as garbage.
func Reserve[T any](list []T, n int) []T {
	if cap(list)-len(list) < n {
		return slices.Grow(list, len(list)+n)
	}
	return list
}

// Copy makes a string of b.
func (s *State) Copy(b []byte) Value {
	s.Step(8)
	s.Alloc(16 + len(b))
	out := s.room(len(b))
	out.Write(b)
	return last(out, len(b))
}

// room returns where to write a string of n bytes. A Builder never writes a byte
// twice, so the strings that share one stay good for as long as they are held.
func (s *State) room(n int) *strings.Builder {
	const shared = 8 << 10
	out := &s.texts
	if n > shared/16 {
		out = new(strings.Builder)
		out.Grow(n)
	} else if n > out.Cap()-out.Len() {
		out.Reset()
		out.Grow(shared)
	}
	return out
}

// last returns the last n bytes of out.
func last(out *strings.Builder, n int) Value { return String(out.String()[out.Len()-n:]) }

// A Buffer builds a string, and charges for it as it grows.
type Buffer struct {
	s    *State
	text strings.Builder
}

// NewBuffer returns an empty Buffer.
func (s *State) NewBuffer() *Buffer {
	s.Step(16)
	return &Buffer{s: s}
}

// Add appends strings.
func (b *Buffer) Add(parts ...string) {
	for _, part := range parts {
		b.s.Step(2)
		b.s.Alloc(2 * len(part))
		b.text.Grow(len(part)) // doubles, which WriteString alone does not
		b.text.WriteString(part)
	}
}

// Len returns the bytes so far.
func (b *Buffer) Len() int { return b.text.Len() }

// Value returns the string.
func (b *Buffer) Value() Value { return String(b.text.String()) }

// An Error is what stopped a program.
type Error struct {
	// Value is what the program raised, unless it was aborted.
	Value Value
	// Abort is the reason given to State.Abort.
	Abort error
	// Line is the last line that was running.
	Line int
}

// Raise stops the program with a value that pcall can catch.
func (s *State) Raise(v Value) { s.stop(&Error{Value: v}) }

// Abort stops the program for good.
func (s *State) Abort(reason error) { s.stop(&Error{Abort: reason}) }

func (s *State) stop(err *Error) {
	err.Line = s.line
	for i := len(s.callers) - 1; err.Line == 0 && i >= 0; i-- {
		err.Line = s.callers[i]
	}
	s.raised = err
	panic(err)
}

// Errorf raises a message that starts with the current position.
func (s *State) Errorf(format string, args ...any) {
	message := s.Where(1) + fmt.Sprintf(format, args...)
	s.Alloc(2 * len(message))
	s.Raise(String(message))
}

// Where returns the position of the running Lua function (level 1), or of its
// callers, in the form that starts a message.
func (s *State) Where(level int) string {
	line := 0
	if level == 1 {
		line = s.line
	} else if i := len(s.callers) + 1 - level; level > 1 && i >= 0 {
		line = s.callers[i]
	}
	if line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", ChunkName, line)
}

// Run calls do, and returns whatever stopped it.
func (s *State) Run(do func()) (err *Error) {
	defer func() {
		if s.raised != nil {
			err, _ = recover().(*Error)
			s.raised = nil
		}
	}()
	do()
	return nil
}

// Try calls do, and returns what it raised. An abort passes through.
func (s *State) Try(do func()) (err *Error) {
	saved, top, callers, native := s.frame, len(s.stack), len(s.callers), s.native
	defer func() {
		if s.raised == nil || s.raised.Abort != nil {
			return
		}
		err, _ = recover().(*Error)
		unwound := s.depth - saved.depth
		s.frame, s.stack, s.callers, s.native, s.raised = saved, s.stack[:top], s.callers[:callers], native, nil
		s.Step(500 + 50*unwound)
	}()
	do()
	return nil
}
