package lua

import (
	"maps"
	"slices"
)

// An Env is the globals of every program. They are read-only, so all States share
// them, no script can leave anything in them, and redis.call is looked up once,
// by the compiler.
type Env struct {
	globals    *Table
	stringMeta *Table
	inputs     []string
}

// A Library is the content of a read-only table.
type Library map[string]Value

// Natives makes a Library of functions.
func Natives(functions map[string]Native) Library {
	library := Library{}
	for name, native := range functions {
		library[name] = NewFunction(name, native)
	}
	return library
}

// Freeze returns the library as a table.
func (l Library) Freeze() Value {
	s := new(Env).NewState()
	t := s.NewTable(0, len(l))
	for _, name := range slices.Sorted(maps.Keys(l)) {
		s.SetField(t, name, l[name])
	}
	t.frozen = true
	return t.Value()
}

// NewEnv makes an Env. The inputs are further globals: lists of strings, which each run sets anew.
func NewEnv(globals Library, inputs ...string) *Env {
	env := &Env{inputs: inputs, stringMeta: Library{"__index": globals["string"]}.Freeze().AsTable()}
	globals["_G"] = Bool(true) // keeps a place for the table itself
	env.globals = globals.Freeze().AsTable()
	env.globals.entries[env.globals.find(String("_G"))].value = env.globals.Value()
	env.globals.meta = Natives(map[string]Native{"__index": env.missingGlobal}).Freeze().AsTable()
	return env
}

func (env *Env) missingGlobal(a Args) Value { return a.input(a.Text(2)) }

func (s *State) input(name string) Value {
	i := slices.Index(s.env.inputs, name)
	if i < 0 {
		s.Errorf("Script attempted to access nonexistent global variable '%s'", name)
	}
	return s.tables[i].Value()
}

// Load compiles source during a run, and charges for it.
func (s *State) Load(source string) (Value, error) {
	s.Step(1000 + StepsPerByte*min(len(source), MaxSource))
	s.Alloc(4096 + 64*min(len(source), MaxSource))
	return s.env.Compile(source)
}
