package lua

import (
	"math"

	"github.com/yuin/gopher-lua/ast"

	"github.com/corral-cache/corral/commands/script/portable"
)

// An arithmetic is one use of an operator.
type arithmetic struct {
	operator    operator
	left, right operand

	// For messages.
	line         int
	nameA, nameB string
}

// An operator is named by its symbol.
type operator byte

const unaryMinus operator = '~'

// describe returns the operator's metamethod, and what it costs beyond a step.
func (o operator) describe() (event string, steps int) {
	switch o {
	case '+':
		return "__add", 0
	case '-':
		return "__sub", 0
	case '*':
		return "__mul", 0
	case '/':
		return "__div", 1
	case '%':
		return "__mod", 2
	case '^':
		return "__pow", portable.Steps
	}
	return "__unm", 2
}

// quick applies any operator but ^, and is small enough to be inlined.
func (o operator) quick(a, b float64) (_ float64, ok bool) {
	if o == '+' { // by far the commonest
		return a + b, true
	}
	switch o {
	case '-':
		return a - b, true
	case '*':
		return a * b, true
	case '/':
		return a / b, true
	case '%': // the conversion keeps arm64 from fusing two roundings into one
		return a - float64(math.Floor(a/b)*b), true
	}
	return -a, o == unaryMinus
}

// apply is for any operator and any operands.
func (op *arithmetic) apply(s *State, a, b Value) Value {
	s.line = op.line
	x, okA := s.ToNumber(a)
	y, okB := s.ToNumber(b)
	if okA && okB {
		if n, ok := op.operator.quick(x, y); ok {
			return Number(n)
		}
		return Number(portable.Pow(x, y))
	}
	event, _ := op.operator.describe()
	handler := s.either(a, b, event)
	if handler.IsNil() && okA {
		s.typeError("perform arithmetic on", op.nameB, b)
	} else if handler.IsNil() {
		s.typeError("perform arithmetic on", op.nameA, a)
	}
	return s.Call(handler, a, b)
}

func (c *compiler) arithmetic(e *ast.ArithmeticOpExpr) *arithmetic {
	return &arithmetic{c.operator(operator(e.Operator[0])), c.operand(e.Lhs), c.operand(e.Rhs), e.Line(), c.name(e.Lhs), c.name(e.Rhs)}
}

// operator charges for o.
func (c *compiler) operator(o operator) operator {
	_, steps := o.describe()
	c.nodes += steps
	return o
}

// Go inlines nothing into a closure whose maker it has inlined.
//
//go:noinline
func (op *arithmetic) expr() expr {
	return func(s *State) Value {
		a, b := op.left.get(s), op.right.get(s)
		if bothNumbers(a, b) {
			if n, ok := op.operator.quick(a.num, b.num); ok {
				return Number(n)
			}
		}
		return op.apply(s, a, b)
	}
}

// inPlace speeds up an assignment such as "n = n + 1", which counts or sums in most
// loops. While all three are numbers, it needs no call and writes no pointer.
//
//go:noinline
func (op *arithmetic) inPlace(slot int, assignment stmt) stmt {
	if op.left.eval != nil || op.right.eval != nil {
		return assignment
	}
	return func(s *State) flow {
		stack, base := s.stack, s.base
		a, b, local := op.left.held(stack, base), op.right.held(stack, base), &stack[base+slot]
		if a.isNumber() && b.isNumber() && local.isNumber() {
			if n, ok := op.operator.quick(a.num, b.num); ok {
				local.num = n
				return goesOn
			}
		}
		return assignment(s)
	}
}

func (c *compiler) negation(e *ast.UnaryMinusOpExpr) expr {
	op := &arithmetic{operator: c.operator(unaryMinus), left: c.operand(e.Expr), line: e.Line(), nameA: c.name(e.Expr)}
	return func(s *State) Value {
		v := op.left.get(s)
		return op.apply(s, v, v)
	}
}
