package lua

import "github.com/yuin/gopher-lua/ast"

// An operand is an expr that spares the call when it is a plain local or a constant.
type operand struct {
	eval     expr
	constant *Value
	slot     int
}

func (c *compiler) operand(e ast.Expr) operand {
	if slot, ok := c.plainLocal(e); ok {
		c.nodes++
		return operand{slot: slot}
	}
	eval := c.expr(e)
	if v, ok := c.constant(e); ok {
		return operand{constant: &v}
	}
	return operand{eval: eval}
}

// plainLocal returns e's slot, if it is a local that no closure shares.
func (c *compiler) plainLocal(e ast.Expr) (slot int, ok bool) {
	if ident, ok := e.(*ast.IdentExpr); ok {
		if v := c.visible[ident.Value]; v != nil && v.owner == c.fn && !v.captured {
			return v.slot, true
		}
	}
	return 0, false
}

func (o *operand) get(s *State) Value { return o.getBy(s, o.eval) }

// getBy is apart from get because Go would not inline it if it called a field, and
// does if it calls a parameter.
func (o *operand) getBy(s *State, eval expr) Value {
	if eval != nil {
		return eval(s)
	}
	return *o.held(s.stack, s.base)
}

// held returns the place of an operand that has no eval.
func (o *operand) held(stack []Value, base int) *Value {
	if o.constant != nil {
		return o.constant
	}
	return &stack[base+o.slot]
}
