package lua

import "slices"

// A Function is written in Lua or in Go.
type Function struct {
	code  *code
	cells []*Value // the variables that it has captured

	name   string
	native Native
}

// A Native is a function written in Go. It returns one value, or the result of Args.Return.
type Native func(a Args) Value

// NewFunction returns a Native as a Value. Errors in its arguments show the name.
func NewFunction(name string, native Native) Value {
	return Value{ref: &Function{name: name, native: native}}
}

// code is a compiled function. It is never changed, so States may share it.
type code struct {
	body     block
	params   int
	captured []int // the parameters that need a cell
	variadic bool
	slots    int
	depth    int
}

// pushed is returned by a Native whose results are on the stack.
type pushed struct{}

const nativeDepth = 10

func (s *State) push(v Value) { s.stack = append(s.stack, v) }

func (s *State) pushAll(values []Value) {
	s.Step(len(values))
	s.stack = Reserve(s.stack, len(values))
	for _, v := range values {
		s.push(v)
	}
	s.mark()
}

// mark notes how far the stack has reached, and charges for its growth.
func (s *State) mark() { s.reach(len(s.stack)) }

func (s *State) reach(height int) {
	if height > s.used {
		s.grow(height)
	}
}

//go:noinline
func (s *State) grow(height int) {
	grown := height - s.used
	s.used = height
	s.Alloc(4 * grown * valueBytes)
}

// resize cuts the stack to n values, or pads it with nils. Like lower, it seldom has
// more than a few values to write, for which a loop is quicker than the runtime.
func (s *State) resize(n int) {
	for len(s.stack) < n {
		s.push(Value{})
	}
	s.stack = s.stack[:n]
	s.mark()
}

// lower moves the values from "from" on down to "to".
func (s *State) lower(to, from int) {
	stack := s.stack
	for _, v := range stack[from:] {
		stack[to] = v
		to++
	}
	s.stack = s.stack[:to]
}

// pop cuts the stack to at, and returns the first value that it loses.
func (s *State) pop(at int) (first Value) {
	if at < len(s.stack) {
		first = s.stack[at]
	}
	s.stack = s.stack[:at]
	return first
}

// call calls f with the stack from at on, and leaves the results in that place.
func (s *State) call(f Value, at int, name string) {
	s.mark()
	fn, ok := f.ref.(*Function)
	if !ok {
		fn, ok = s.Metamethod(f, "__call").ref.(*Function)
		if !ok {
			s.typeError("call", name, f)
		}
		s.Step(len(s.stack) - at)
		s.stack = slices.Insert(s.stack, at, f)
	}
	if fn.native == nil {
		s.callLua(fn, at)
		return
	}
	s.Step(6)
	top := len(s.stack)
	s.native = fn
	result := fn.native(Args{s, s.stack[at:top:top]})
	if _, many := result.ref.(pushed); many {
		s.lower(at, top)
	} else {
		s.stack = append(s.stack[:at], result)
	}
}

func (s *State) callLua(fn *Function, at int) {
	saved := s.frame
	s.callers = append(s.callers, s.line)
	for {
		code := fn.code
		s.depth = saved.depth
		s.enter(fn, at)
		s.Step(code.body.steps)
		how := code.body.run(s)
		s.lower(at, s.base+code.slots)
		if how != tailCalls {
			break
		}
		fn, s.tail = s.tail.ref.(*Function), Value{}
	}
	s.frame, s.callers = saved, s.callers[:len(s.callers)-1]
}

func (s *State) enter(fn *Function, at int) {
	code := fn.code
	s.descend(code.depth)
	s.Step(8 + code.slots/2)
	s.base, s.cells, s.varargs = at, fn.cells, nil
	if top := len(s.stack); top > at+code.params {
		if code.variadic { // they stay where they are, below the frame
			s.base, s.varargs = top, s.stack[at+code.params:top:top]
			s.pushAll(s.stack[at : at+code.params])
		}
		s.resize(s.base + code.params)
	}
	s.resize(s.base + code.slots)
	for _, slot := range code.captured {
		s.capture(slot, s.stack[s.base+slot])
	}
}

func (s *State) descend(n int) {
	s.depth += n
	if s.depth > maxDepth {
		s.Errorf("stack overflow")
	}
}

// capture starts a local that closures share.
func (s *State) capture(slot int, v Value) {
	s.Step(8)
	s.Alloc(valueBytes)
	s.stack[s.base+slot] = Value{ref: new(v)}
}

// Call calls f, and returns its first result.
func (s *State) Call(f Value, args ...Value) Value {
	at := len(s.stack)
	s.PushCall(f, args...)
	return s.pop(at)
}

// PushCall calls f, and adds all of its results to those of the running Native.
func (s *State) PushCall(f Value, args ...Value) {
	at, line, native := len(s.stack), s.line, s.native
	s.pushAll(args)
	s.line = 0
	s.descend(nativeDepth)
	s.call(f, at, "")
	s.mark()
	s.line, s.native, s.depth = line, native, s.depth-nativeDepth
}
