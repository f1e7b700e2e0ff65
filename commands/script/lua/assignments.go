package lua

import "github.com/yuin/gopher-lua/ast"

func (c *compiler) local(st *ast.LocalAssignStmt) stmt {
	if st.LastLine() != 0 { // all that tells "local function f" from "local f = function"
		v := c.declare(st, st.Names...)[0]
		define := c.store(&ast.IdentExpr{Value: v.name}, c.expr(st.Exprs[0]))
		return func(s *State) flow {
			v.start(s, Value{})
			return define(s)
		}
	}
	if len(st.Names) == 1 && len(st.Exprs) == 1 {
		value, v := c.operand(st.Exprs[0]), c.declare(st, st.Names...)[0]
		c.nodes += 2
		return func(s *State) flow {
			result := value.get(s)
			s.reach(len(s.stack) + 1) // as bind would
			v.start(s, result)
			return goesOn
		}
	}
	values := c.list(st.Exprs)
	declared := c.declare(st, st.Names...)
	c.nodes += 1 + len(declared)
	return func(s *State) flow {
		at := len(s.stack)
		values(s)
		s.bind(declared, at)
		return goesOn
	}
}

// bind starts variables with the stack from at on, and pops it.
func (s *State) bind(variables []*variable, at int) {
	s.resize(at + len(variables))
	for i, v := range variables {
		v.start(s, s.stack[at+i])
	}
	s.stack = s.stack[:at]
}

// A place is the left side of an assignment. Only a field has an object and a key.
type place struct {
	object, key operand
	set         func(s *State, object, key, value Value)
}

func (c *compiler) place(target ast.Expr) place {
	line, none := target.Line(), operand{constant: new(Value)}
	if field, ok := target.(*ast.AttrGetExpr); ok {
		name := c.name(field.Object)
		c.nodes += 3
		return place{c.operand(field.Object), c.operand(field.Key), func(s *State, object, key, value Value) {
			s.line = line
			if t := object.AsTable(); t != nil && t.meta == nil {
				s.RawSet(t, key, value)
			} else {
				s.assign(object, key, value, name)
			}
		}}
	}
	switch v := c.visible[target.(*ast.IdentExpr).Value]; {
	case v == nil:
		return place{none, none, func(s *State, _, _, _ Value) {
			s.line = line
			s.Errorf(errReadOnly)
		}}
	case v.owner == c.fn && !v.captured:
		slot := v.slot
		return place{none, none, func(s *State, _, _, value Value) { s.stack[s.base+slot] = value }}
	default:
		cell := c.cell(target, v)
		return place{none, none, func(s *State, _, _, value Value) { *cell(s) = value }}
	}
}

func (c *compiler) store(target ast.Expr, value expr) stmt {
	if slot, ok := c.plainLocal(target); ok { // the commonest statement
		return func(s *State) flow {
			result := value(s) // may move the stack
			s.stack[s.base+slot] = result
			return goesOn
		}
	}
	p := c.place(target)
	return func(s *State) flow {
		object, key := p.object.get(s), p.key.get(s)
		p.set(s, object, key, value(s))
		return goesOn
	}
}

func (c *compiler) single(target, value ast.Expr) stmt {
	slot, isLocal := c.plainLocal(target)
	if e, ok := value.(*ast.ArithmeticOpExpr); ok && isLocal && c.nest(e) {
		defer c.unnest()
		op := c.arithmetic(e)
		return op.inPlace(slot, c.store(target, op.expr()))
	}
	return c.store(target, c.expr(value))
}

func (c *compiler) assignment(st *ast.AssignStmt) stmt {
	if len(st.Lhs) == 1 && len(st.Rhs) == 1 {
		return c.single(st.Lhs[0], st.Rhs[0])
	}
	places := make([]place, len(st.Lhs))
	for i, target := range st.Lhs {
		places[i] = c.place(target)
	}
	values, n := c.list(st.Rhs), len(places)
	c.nodes += 4 * n
	return func(s *State) flow {
		at := len(s.stack)
		for i := range places {
			object, key := places[i].object.get(s), places[i].key.get(s)
			s.stack = append(s.stack, object, key)
		}
		values(s)
		s.resize(at + 3*n)
		for i := n - 1; i >= 0; i-- {
			places[i].set(s, s.stack[at+2*i], s.stack[at+2*i+1], s.stack[at+2*n+i])
		}
		s.stack = s.stack[:at]
		return goesOn
	}
}

func (c *compiler) definition(st *ast.FuncDefStmt) stmt {
	target := st.Name.Func
	if target == nil {
		target = &ast.AttrGetExpr{Object: st.Name.Receiver, Key: &ast.StringExpr{Value: st.Name.Method}}
		target.SetLine(st.Line())
	}
	return c.store(target, c.closure(st.Func, st.Name.Func == nil))
}
