package lua

import "github.com/yuin/gopher-lua/ast"

// block compiles statements in a scope of their own.
func (c *compiler) block(list []ast.Stmt) stmt {
	defer c.forget(len(c.fn.locals))
	return c.sequence(list)
}

// sequence charges each statement for its own nodes; blocks within it pay for theirs.
func (c *compiler) sequence(list []ast.Stmt) stmt {
	type priced struct {
		run   stmt
		steps int
	}
	all, outer := make([]priced, len(list)), c.nodes
	for i, st := range list {
		c.nodes = 0
		all[i].run = c.stmt(st)
		all[i].steps = c.nodes
	}
	c.nodes = outer
	return func(s *State) flow {
		for _, st := range all {
			s.Step(st.steps)
			if how := st.run(s); how != goesOn {
				return how
			}
		}
		return goesOn
	}
}

func (c *compiler) stmt(st ast.Stmt) stmt {
	if !c.nest(st) {
		return nil
	}
	defer c.unnest()
	switch st := st.(type) {
	case *ast.LocalAssignStmt:
		return c.local(st)
	case *ast.AssignStmt:
		return c.assignment(st)
	case *ast.FuncDefStmt:
		return c.definition(st)
	case *ast.FuncCallStmt:
		call := c.expr(st.Expr)
		return func(s *State) flow {
			call(s)
			return goesOn
		}
	case *ast.DoBlockStmt:
		return c.block(st.Stmts)
	case *ast.IfStmt:
		return c.choice(st)
	case *ast.WhileStmt:
		return c.while(st)
	case *ast.RepeatStmt:
		return c.repeat(st)
	case *ast.NumberForStmt:
		return c.numericFor(st)
	case *ast.GenericForStmt:
		return c.genericFor(st)
	case *ast.ReturnStmt:
		return c.returning(st)
	case *ast.BreakStmt:
		if c.fn.loops == 0 {
			c.fail(st, "no loop to break")
		}
		return func(*State) flow { return breaks }
	}
	c.fail(st, "Lua 5.1 has no goto")
	return nil
}

func (c *compiler) local(st *ast.LocalAssignStmt) stmt {
	if st.LastLine() != 0 { // all that tells "local function f" from "local f = function"
		v := c.declare(st, st.Names...)[0]
		define := c.store(&ast.IdentExpr{Value: v.name}, c.expr(st.Exprs[0]))
		return func(s *State) flow {
			v.start(s, Value{})
			return define(s)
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
	object, key expr
	set         func(s *State, object, key, value Value)
}

func (c *compiler) place(target ast.Expr) place {
	line := target.Line()
	if field, ok := target.(*ast.AttrGetExpr); ok {
		name := c.name(field.Object)
		c.nodes += 3
		return place{c.expr(field.Object), c.expr(field.Key), func(s *State, object, key, value Value) {
			s.line = line
			s.assign(object, key, value, name)
		}}
	}
	switch v := c.visible[target.(*ast.IdentExpr).Value]; {
	case v == nil:
		return place{set: func(s *State, _, _, _ Value) {
			s.line = line
			s.Errorf(errReadOnly)
		}}
	case v.owner == c.fn && !v.captured:
		slot := v.slot
		return place{set: func(s *State, _, _, value Value) { s.stack[s.base+slot] = value }}
	default:
		cell := c.cell(target, v)
		return place{set: func(s *State, _, _, value Value) { *cell(s) = value }}
	}
}

func (p *place) locate(s *State) (object, key Value) {
	if p.object == nil {
		return object, key
	}
	return p.object(s), p.key(s)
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
		object, key := p.locate(s)
		p.set(s, object, key, value(s))
		return goesOn
	}
}

func (c *compiler) assignment(st *ast.AssignStmt) stmt {
	if len(st.Lhs) == 1 && len(st.Rhs) == 1 {
		return c.store(st.Lhs[0], c.expr(st.Rhs[0]))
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
			object, key := places[i].locate(s)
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

func (c *compiler) choice(st *ast.IfStmt) stmt {
	condition, then, otherwise := c.expr(st.Condition), c.block(st.Then), c.block(st.Else)
	return func(s *State) flow {
		if condition(s).True() {
			return then(s)
		}
		return otherwise(s)
	}
}

func (c *compiler) returning(st *ast.ReturnStmt) stmt {
	if len(st.Exprs) == 1 && expands(st.Exprs[0]) {
		if call, ok := st.Exprs[0].(*ast.FuncCallExpr); ok {
			return c.tailCall(call)
		}
	}
	values := c.list(st.Exprs)
	return func(s *State) flow {
		values(s)
		return returns
	}
}

func (c *compiler) tailCall(call *ast.FuncCallExpr) stmt {
	prepare, name := c.callee(call)
	return func(s *State) flow {
		at := len(s.stack)
		f := prepare(s)
		if fn, ok := f.ref.(*Function); ok && fn.native == nil {
			s.tail = f
			return tailCalls
		}
		s.call(f, at, name)
		return returns
	}
}
