package lua

import "github.com/yuin/gopher-lua/ast"

// A block is statements. Whoever runs it first charges steps, the price of the
// first of them, so that a block of one is just that statement.
type block struct {
	steps int
	run   stmt
}

// block compiles statements in a scope of their own.
func (c *compiler) block(list []ast.Stmt) block {
	defer c.forget(len(c.fn.locals))
	return c.sequence(list)
}

// sequence charges each statement for its own nodes; blocks within it pay for theirs.
func (c *compiler) sequence(list []ast.Stmt) block {
	all, outer := make([]block, len(list)), c.nodes
	for i, st := range list {
		c.nodes = 0
		all[i].run = c.stmt(st)
		all[i].steps = c.nodes
	}
	c.nodes = outer
	if len(all) == 1 {
		return all[0]
	}
	return block{run: func(s *State) flow {
		for _, st := range all {
			s.Step(st.steps)
			if how := st.run(s); how != goesOn {
				return how
			}
		}
		return goesOn
	}}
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
		body := c.block(st.Stmts)
		return func(s *State) flow {
			s.Step(body.steps)
			return body.run(s)
		}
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

func (c *compiler) choice(st *ast.IfStmt) stmt {
	condition, then, otherwise := c.operand(st.Condition), c.block(st.Then), c.block(st.Else)
	hasElse := len(st.Else) > 0
	return func(s *State) flow {
		chosen := otherwise
		if condition.get(s).True() {
			chosen = then
		} else if !hasElse {
			return goesOn
		}
		s.Step(chosen.steps)
		return chosen.run(s)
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
