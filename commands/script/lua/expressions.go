package lua

import (
	"fmt"
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

func (c *compiler) expr(e ast.Expr) expr {
	if !c.nest(e) {
		return nil
	}
	defer c.unnest()
	if v, ok := c.constant(e); ok {
		return func(*State) Value { return v }
	}
	switch e := e.(type) {
	case *ast.IdentExpr:
		return c.ident(e)
	case *ast.AttrGetExpr:
		return c.index(e)
	case *ast.TableExpr:
		return c.table(e)
	case *ast.FunctionExpr:
		return c.closure(e, false)
	case *ast.LogicalOpExpr:
		return c.logical(e)
	case *ast.RelationalOpExpr:
		return c.comparison(e)
	case *ast.StringConcatOpExpr:
		return c.concat(e)
	case *ast.ArithmeticOpExpr:
		return c.arithmetic(e).expr()
	case *ast.UnaryMinusOpExpr:
		return c.negation(e)
	case *ast.UnaryNotOpExpr:
		operand := c.expr(e.Expr)
		return func(s *State) Value { return Bool(!operand(s).True()) }
	case *ast.UnaryLenOpExpr:
		operand, name, line := c.expr(e.Expr), c.name(e.Expr), e.Line()
		return func(s *State) Value {
			v := operand(s)
			s.line = line
			return s.length(v, name)
		}
	}
	all := c.multi(e)
	return func(s *State) Value {
		at := len(s.stack)
		all(s)
		return s.pop(at)
	}
}

// constant returns the value of a literal, a global, or a field of a library.
func (c *compiler) constant(e ast.Expr) (v Value, ok bool) {
	switch e := e.(type) {
	case *ast.NilExpr:
		return Value{}, true
	case *ast.TrueExpr:
		return Bool(true), true
	case *ast.FalseExpr:
		return Bool(false), true
	case *ast.StringExpr:
		return String(e.Value), true
	case *ast.NumberExpr:
		n, ok := parseNumber(e.Value)
		if !ok {
			c.fail(e, "malformed number near '%.80s'", e.Value)
		}
		return Number(n), true
	case *ast.IdentExpr:
		if c.visible[e.Value] == nil {
			v = c.env.globals.Field(e.Value)
		}
	case *ast.AttrGetExpr:
		object, isIdent := e.Object.(*ast.IdentExpr)
		if key, isString := e.Key.(*ast.StringExpr); isIdent && isString {
			library, _ := c.constant(object)
			v = library.AsTable().Field(key.Value)
		}
	}
	return v, !v.IsNil()
}

// name says what e is, for a message about its value.
func (c *compiler) name(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.IdentExpr:
		kind := "upvalue"
		if v := c.visible[e.Value]; v == nil {
			kind = "global"
		} else if v.owner == c.fn {
			kind = "local"
		}
		return kind + " '" + e.Value + "'"
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return "field '" + key.Value + "'"
		}
		return "field '?'"
	}
	return ""
}

func (c *compiler) ident(e *ast.IdentExpr) expr {
	if slot, ok := c.plainLocal(e); ok {
		return func(s *State) Value { return s.stack[s.base+slot] }
	}
	if v := c.visible[e.Value]; v != nil {
		cell := c.cell(e, v)
		return func(s *State) Value { return *cell(s) }
	}
	name, line := e.Value, e.Line()
	c.nodes++
	if i := slices.Index(c.env.inputs, name); i >= 0 {
		return func(s *State) Value {
			s.line = line
			return s.tables[i].Value()
		}
	}
	return func(s *State) Value {
		s.line = line
		return s.input(name)
	}
}

func (c *compiler) index(e *ast.AttrGetExpr) expr {
	object, key, name, line := c.operand(e.Object), c.operand(e.Key), c.name(e.Object), e.Line()
	c.nodes++
	return func(s *State) Value {
		o, k := object.get(s), key.get(s)
		s.line = line
		if t := o.AsTable(); t != nil && t.meta == nil {
			return s.RawGet(t, k)
		}
		return s.index(o, k, name)
	}
}

func (c *compiler) table(e *ast.TableExpr) expr {
	type field struct{ key, value expr }
	var fields []field
	var rest multi
	var elements, entries int
	for i, f := range e.Fields {
		switch {
		case f.Key != nil:
			fields, entries = append(fields, field{c.expr(f.Key), c.expr(f.Value)}), entries+1
		case i == len(e.Fields)-1:
			rest, elements = c.list([]ast.Expr{f.Value}), elements+1
		default:
			fields, elements = append(fields, field{nil, c.expr(f.Value)}), elements+1
		}
	}
	line := e.Line()
	return func(s *State) Value {
		t, at := s.NewTable(elements, entries), len(s.stack)
		for _, f := range fields {
			if f.key == nil {
				s.push(f.value(s))
				continue
			}
			key, value := f.key(s), f.value(s)
			s.line = line
			s.RawSet(t, key, value)
		}
		if rest != nil {
			rest(s)
		}
		s.mark()
		if len(s.stack) > at {
			s.Splice(t, 0, min(t.Len(), len(s.stack)-at), s.stack[at:]...)
		}
		s.stack = s.stack[:at]
		return t.Value()
	}
}

func (c *compiler) logical(e *ast.LogicalOpExpr) expr {
	left, right, decides := c.expr(e.Lhs), c.expr(e.Rhs), e.Operator == "or"
	return func(s *State) Value {
		if v := left(s); v.True() == decides {
			return v
		}
		return right(s)
	}
}

func (c *compiler) comparison(e *ast.RelationalOpExpr) expr {
	left, right, line := c.operand(e.Lhs), c.operand(e.Rhs), e.Line()
	c.nodes++
	if want := e.Operator == "=="; want || e.Operator == "~=" {
		return func(s *State) Value {
			a, b := left.get(s), right.get(s)
			if bothNumbers(a, b) {
				return Bool(a.num == b.num == want)
			}
			return Bool(s.equal(a, b) == want)
		}
	}
	swapped, orEqual := e.Operator[0] == '>', len(e.Operator) == 2
	return func(s *State) Value {
		a, b := left.get(s), right.get(s)
		if swapped {
			a, b = b, a
		}
		if bothNumbers(a, b) {
			return Bool(less(a.num, b.num, orEqual))
		}
		s.line = line
		return Bool(s.Less(a, b, orEqual))
	}
}

func (c *compiler) concat(e *ast.StringConcatOpExpr) expr {
	var parts []expr
	var names []string
	for rest := ast.Expr(e); rest != nil; {
		part := rest
		if more, ok := rest.(*ast.StringConcatOpExpr); ok {
			part, rest = more.Lhs, more.Rhs
		} else {
			rest = nil
		}
		parts, names = append(parts, c.expr(part)), append(names, c.name(part))
	}
	line := e.Line()
	return func(s *State) Value {
		at := len(s.stack)
		for _, part := range parts {
			s.push(part(s))
		}
		s.mark()
		s.line = line
		return s.concat(at, names)
	}
}

// expands reports whether e gives all of its values at the end of a list.
func expands(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

func (c *compiler) list(list []ast.Expr) multi {
	var each []operand
	var rest multi
	for i, e := range list {
		if i < len(list)-1 || !expands(e) {
			each = append(each, c.operand(e))
		} else if c.nest(e) {
			rest = c.multi(e)
			c.unnest()
		}
	}
	return func(s *State) {
		for i := range each {
			s.push(each[i].get(s))
		}
		s.mark()
		if rest != nil {
			rest(s)
		}
	}
}

// multi compiles a call or "...".
func (c *compiler) multi(e ast.Expr) multi {
	if call, ok := e.(*ast.FuncCallExpr); ok {
		prepare, name := c.callee(call)
		return func(s *State) {
			at := len(s.stack)
			s.call(prepare(s), at, name)
		}
	}
	if !c.fn.variadic {
		c.fail(e, "cannot use '...' outside a vararg function near '...'")
	}
	return func(s *State) { s.pushAll(s.varargs) }
}

// callee returns an expr that pushes a call's arguments and gives its function.
func (c *compiler) callee(e *ast.FuncCallExpr) (prepare expr, name string) {
	line := e.Line()
	if e.Receiver == nil {
		callee, args := c.operand(e.Func), c.list(e.Args)
		return func(s *State) Value {
			f := callee.get(s)
			args(s)
			s.line = line
			return f
		}, c.name(e.Func)
	}
	receiver, method, args, name := c.expr(e.Receiver), String(e.Method), c.list(e.Args), c.name(e.Receiver)
	return func(s *State) Value {
		self := receiver(s)
		s.line = line
		f := s.index(self, method, name)
		s.push(self)
		args(s)
		s.line = line
		return f
	}, fmt.Sprintf("method '%s'", e.Method)
}
