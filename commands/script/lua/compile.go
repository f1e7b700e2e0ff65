package lua

import (
	"errors"
	"fmt"
	"strings"

	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// ChunkName is what messages call the source.
const ChunkName = "user_script"

// Limits on a source. They keep the time to compile it in step with its length.
const (
	MaxSource = 256 << 10
	// StepsPerByte is what compiling costs.
	StepsPerByte = 30

	maxNesting  = 1000
	maxLocals   = 200
	maxUpvalues = 60
)

type (
	expr func(*State) Value
	// A multi pushes any number of values.
	multi func(*State)
	stmt  func(*State) flow
)

// A flow says how a statement ended.
type flow uint8

const (
	goesOn flow = iota
	breaks
	returns
	tailCalls
)

// Compile returns source as a function, which any State of env may call.
func (env *Env) Compile(source string) (Value, error) {
	if len(source) > MaxSource {
		return Value{}, fmt.Errorf("the source is over the limit of %d KiB", MaxSource>>10)
	}
	chunk, err := parse.Parse(strings.NewReader(source), ChunkName)
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		if syntax.Pos.Line == parse.EOF {
			syntax.Pos.Line, syntax.Token = strings.Count(source, "\n")+1, "<eof>"
		}
		return Value{}, fmt.Errorf("%s:%d: %s near '%.80s'", ChunkName, syntax.Pos.Line, syntax.Message, syntax.Token)
	} else if err != nil {
		return Value{}, err
	}
	// Whether a closure captures a local is known only after code that uses it has
	// been made. So a first pass finds out, and a second acts on it.
	main := &ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: chunk}
	c := &compiler{env: env, visible: map[string]*variable{}, captured: map[int]bool{}}
	f := c.function(main, false)
	c.declared = 0
	if c.err == nil && len(c.captured) > 0 {
		f = c.function(main, false)
	}
	return Value{ref: &Function{code: &f.code}}, c.err
}

type compiler struct {
	env      *Env
	fn       *function
	visible  map[string]*variable
	captured map[int]bool // by variable.id
	declared int
	nodes    int // made since the last statement began; each costs a step
	nesting  int
	err      error
}

// A function is one that is being compiled.
type function struct {
	code
	outer    *function
	locals   []*variable
	upvalues []*variable
	loops    int
	nesting  int // the compiler's, where it began
}

type variable struct {
	name     string
	id, slot int
	captured bool
	owner    *function
	shadows  *variable
}

func (c *compiler) fail(at ast.PositionHolder, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s:%d: %s", ChunkName, at.Line(), fmt.Sprintf(format, args...))
	}
}

// nest goes one node deeper, unless that is too deep. The caller then calls unnest.
func (c *compiler) nest(at ast.PositionHolder) bool {
	if c.nesting >= maxNesting {
		c.fail(at, "chunk has too many syntax levels")
	}
	if c.err != nil {
		return false
	}
	c.nodes++
	c.nesting++
	c.fn.depth = max(c.fn.depth, 4+c.nesting-c.fn.nesting)
	return true
}

func (c *compiler) unnest() { c.nesting-- }

func (c *compiler) declare(at ast.PositionHolder, names ...string) []*variable {
	declared := make([]*variable, len(names))
	for i, name := range names {
		v := &variable{name, c.declared, len(c.fn.locals), c.captured[c.declared], c.fn, c.visible[name]}
		declared[i], c.visible[name], c.fn.locals = v, v, append(c.fn.locals, v)
		c.declared++
	}
	c.fn.slots = max(c.fn.slots, len(c.fn.locals))
	if c.fn.slots > maxLocals {
		c.fail(at, "function has more than %d local variables", maxLocals)
	}
	return declared
}

// forget ends the scope of all but the function's first n locals.
func (c *compiler) forget(n int) {
	for i := len(c.fn.locals) - 1; i >= n; i-- {
		v := c.fn.locals[i]
		c.visible[v.name] = v.shadows
	}
	c.fn.locals = c.fn.locals[:n]
}

// start gives a variable its first value. Each start is a new variable to closures.
func (v *variable) start(s *State, value Value) {
	if v.captured {
		s.capture(v.slot, value)
	} else {
		s.stack[s.base+v.slot] = value
	}
}

// cell returns a way to find a captured variable from the current function.
func (c *compiler) cell(at ast.PositionHolder, v *variable) func(*State) *Value {
	if v.owner == c.fn {
		slot := v.slot
		return func(s *State) *Value { return s.stack[s.base+slot].ref.(*Value) }
	}
	c.captured[v.id] = true
	i := 0
	for i < len(c.fn.upvalues) && c.fn.upvalues[i] != v {
		i++
	}
	if i == maxUpvalues {
		c.fail(at, "function has more than %d upvalues", maxUpvalues)
	} else if i == len(c.fn.upvalues) {
		c.fn.upvalues = append(c.fn.upvalues, v)
	}
	return func(s *State) *Value { return s.cells[i] }
}

func (c *compiler) function(e *ast.FunctionExpr, isMethod bool) *function {
	f, nodes := &function{outer: c.fn, nesting: c.nesting}, c.nodes
	c.fn, f.depth, f.variadic = f, 4, e.ParList.HasVargs
	if isMethod {
		c.declare(e, "self")
	}
	c.declare(e, e.ParList.Names...)
	for _, v := range f.locals {
		f.params++
		if v.captured {
			f.captured = append(f.captured, v.slot)
		}
	}
	f.body = c.block(e.Stmts)
	c.forget(0)
	c.fn, c.nodes = f.outer, nodes
	return f
}

func (c *compiler) closure(e *ast.FunctionExpr, isMethod bool) expr {
	f := c.function(e, isMethod)
	code, cells := new(f.code), make([]func(*State) *Value, len(f.upvalues))
	for i, v := range f.upvalues {
		cells[i] = c.cell(e, v)
	}
	c.nodes += 16 + len(cells)
	return func(s *State) Value {
		s.Alloc(64 + 8*len(cells))
		fn := &Function{code: code, cells: make([]*Value, len(cells))}
		for i, cell := range cells {
			fn.cells[i] = cell(s)
		}
		return Value{ref: fn}
	}
}
