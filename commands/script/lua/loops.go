package lua

import "github.com/yuin/gopher-lua/ast"

// loopBody compiles a body with these variables, whose scope the caller ends.
func (c *compiler) loopBody(at ast.Stmt, list []ast.Stmt, names ...string) ([]*variable, block) {
	declared := c.declare(at, names...)
	c.fn.loops++
	body := c.sequence(list)
	c.fn.loops--
	return declared, body
}

// leave gives the flow of a loop whose body did not go on.
func leave(how flow) flow {
	if how == breaks {
		return goesOn
	}
	return how
}

func (c *compiler) while(st *ast.WhileStmt) stmt {
	defer c.forget(len(c.fn.locals))
	condition := c.expr(st.Condition)
	_, body := c.loopBody(st, st.Stmts)
	steps := c.nodes
	return func(s *State) flow {
		for condition(s).True() {
			s.Step(body.steps)
			if how := body.run(s); how != goesOn {
				return leave(how)
			}
			s.Step(steps)
		}
		return goesOn
	}
}

func (c *compiler) repeat(st *ast.RepeatStmt) stmt {
	defer c.forget(len(c.fn.locals))
	_, body := c.loopBody(st, st.Stmts)
	condition := c.expr(st.Condition)
	steps := c.nodes
	return func(s *State) flow {
		for {
			s.Step(body.steps)
			if how := body.run(s); how != goesOn || condition(s).True() {
				return leave(how)
			}
			s.Step(steps)
		}
	}
}

func (c *compiler) bound(e ast.Expr, what string, line int) func(*State) float64 {
	if e == nil {
		return func(*State) float64 { return 1 }
	}
	value := c.expr(e)
	return func(s *State) float64 {
		n, ok := s.ToNumber(value(s))
		s.line = line
		if !ok {
			s.Errorf("'for' %s must be a number", what)
		}
		return n
	}
}

func (c *compiler) numericFor(st *ast.NumberForStmt) stmt {
	defer c.forget(len(c.fn.locals))
	line := st.Line()
	first, last, by := c.bound(st.Init, "initial value", line), c.bound(st.Limit, "limit", line), c.bound(st.Step, "step", line)
	declared, body := c.loopBody(st, st.Stmts, st.Name)
	counter := declared[0]
	return func(s *State) flow { return s.count(counter, first(s), last(s), by(s), body) }
}

func (s *State) count(counter *variable, i, limit, step float64, body block) flow {
	steps, place := 1+body.steps, s.base+counter.slot
	for ; step > 0 && i <= limit || step <= 0 && i >= limit; i += step {
		s.Step(steps)
		if local := &s.stack[place]; local.isNumber() && !counter.captured {
			local.num = i
		} else {
			counter.start(s, Number(i))
		}
		if how := body.run(s); how != goesOn {
			return leave(how)
		}
	}
	return goesOn
}

func (c *compiler) genericFor(st *ast.GenericForStmt) stmt {
	defer c.forget(len(c.fn.locals))
	values, line := c.list(st.Exprs), st.Line()
	declared, body := c.loopBody(st, st.Stmts, st.Names...)
	return func(s *State) flow {
		at := len(s.stack)
		values(s)
		s.resize(at + 3)
		next, state, control := s.stack[at], s.stack[at+1], s.stack[at+2]
		for {
			s.Step(2 + len(declared))
			s.stack, s.line = append(s.stack[:at], state, control), line
			s.call(next, at, "")
			if len(s.stack) == at || s.stack[at].IsNil() {
				s.stack = s.stack[:at]
				return goesOn
			}
			control = s.stack[at]
			s.bind(declared, at)
			s.Step(body.steps)
			if how := body.run(s); how != goesOn {
				return leave(how)
			}
		}
	}
}
