package lua

// Args is one call of a Native. Its methods count arguments from 1, and raise
// Lua's usual error for one of the wrong type. At four words, it stays in registers.
type Args struct {
	*State
	Values []Value
}

// Push adds a result. The Native must then end with Return.
func (a Args) Push(v Value) {
	a.Step(1)
	a.push(v)
	a.mark()
}

// Return adds the last results, and is what the Native must return.
func (a Args) Return(values ...Value) Value {
	a.pushAll(values)
	return Value{ref: pushed{}}
}

// Bad raises an error about an argument.
func (a Args) Bad(i int, why string) {
	a.Errorf("bad argument #%d to '%s' (%s)", i, a.native.name, why)
}

// Expected raises an error about an argument's type.
func (a Args) Expected(i int, want string) {
	got := "no value"
	if i <= len(a.Values) {
		got = a.Values[i-1].Type()
	}
	a.Bad(i, want+" expected, got "+got)
}

// Opt returns an argument, or nil if there is none.
func (a Args) Opt(i int) Value {
	if i > len(a.Values) {
		return Value{}
	}
	return a.Values[i-1]
}

// Any returns an argument that must be there.
func (a Args) Any(i int) Value {
	if i > len(a.Values) {
		a.Bad(i, "value expected")
	}
	return a.Values[i-1]
}

// Number returns an argument as a number.
func (a Args) Number(i int) float64 {
	n, ok := a.ToNumber(a.Opt(i))
	if !ok {
		a.Expected(i, "number")
	}
	return n
}

// Int returns an argument as a whole number, clamped so that sums cannot overflow.
func (a Args) Int(i int) int { return int(max(-1<<53, min(Truncate(a.Number(i)), 1<<53))) }

// OptInt is Int with a default.
func (a Args) OptInt(i, otherwise int) int {
	if a.Opt(i).IsNil() {
		return otherwise
	}
	return a.Int(i)
}

// Text returns an argument as a string.
func (a Args) Text(i int) string {
	text, ok := a.ToText(a.Opt(i))
	if !ok {
		a.Expected(i, "string")
	}
	return text
}

// Table returns an argument that is a table.
func (a Args) Table(i int) *Table {
	t := a.Opt(i).AsTable()
	if t == nil {
		a.Expected(i, "table")
	}
	return t
}
