package lua

import (
	"strings"
)

// maxChain bounds a chain of __index or __newindex tables.
const maxChain = 100

// Metatable returns v's metatable, or nil.
func (s *State) Metatable(v Value) *Table {
	switch ref := v.ref.(type) {
	case *Table:
		return ref.meta
	case chars:
		return s.env.stringMeta
	}
	return nil
}

// Metamethod returns a field of v's metatable.
func (s *State) Metamethod(v Value, event string) Value {
	meta := s.Metatable(v)
	if meta == nil {
		return Value{}
	}
	s.Step(12)
	return meta.Field(event)
}

// typeError reports a bad operand. Its name is such as "local 'x'", or empty.
func (s *State) typeError(action, name string, v Value) {
	if name != "" {
		s.Errorf("attempt to %s %s (a %s value)", action, name, v.Type())
	}
	s.Errorf("attempt to %s a %s value", action, v.Type())
}

// Index is object[key].
func (s *State) Index(object, key Value) Value { return s.index(object, key, "") }

func (s *State) index(object, key Value, name string) Value {
	for range maxChain {
		t := object.AsTable()
		if t != nil {
			if v := s.RawGet(t, key); !v.IsNil() || t.meta == nil {
				return v
			}
		}
		handler := s.Metamethod(object, "__index")
		if _, ok := handler.ref.(*Function); ok {
			return s.Call(handler, object, key)
		} else if handler.IsNil() && t != nil {
			return Value{}
		} else if handler.IsNil() {
			s.typeError("index", name, object)
		}
		object, name = handler, ""
	}
	s.Errorf("loop in gettable")
	return Value{}
}

func (s *State) assign(object, key, value Value, name string) {
	for range maxChain {
		t, handler := object.AsTable(), s.Metamethod(object, "__newindex")
		if t != nil && (handler.IsNil() || !s.RawGet(t, key).IsNil()) {
			s.RawSet(t, key, value)
			return
		}
		if _, ok := handler.ref.(*Function); ok {
			s.Call(handler, object, key, value)
			return
		} else if handler.IsNil() {
			s.typeError("index", name, object)
		}
		object, name = handler, ""
	}
	s.Errorf("loop in settable")
}

func (s *State) either(a, b Value, event string) Value {
	if handler := s.Metamethod(a, event); !handler.IsNil() {
		return handler
	}
	return s.Metamethod(b, event)
}

// both calls a comparison's metamethod, if a and b have the same one.
func (s *State) both(a, b Value, event string) (result, found bool) {
	handler := s.Metamethod(a, event)
	if handler.IsNil() || !s.RawEqual(handler, s.Metamethod(b, event)) {
		return false, false
	}
	return s.Call(handler, a, b).True(), true
}

// RawEqual is == without metamethods.
func (s *State) RawEqual(a, b Value) bool {
	if x, ok := a.AsString(); ok {
		y, _ := b.AsString()
		s.Scan(min(len(x), len(y)))
	}
	return a.Is(b)
}

func (s *State) equal(a, b Value) bool {
	same := s.RawEqual(a, b)
	if !same && a.AsTable() != nil && b.AsTable() != nil {
		same, _ = s.both(a, b, "__eq")
	}
	return same
}

// Less is a < b, or with orEqual a <= b.
func (s *State) Less(a, b Value, orEqual bool) bool {
	if a.Type() != b.Type() {
		s.Errorf("attempt to compare %s with %s", a.Type(), b.Type())
	}
	if a.isNumber() {
		return less(a.num, b.num, orEqual)
	}
	if x, ok := a.AsString(); ok {
		y, _ := b.AsString()
		s.Step(4 + min(len(x), len(y))/bytesPerStep)
		order := strings.Compare(x, y)
		return order < 0 || orEqual && order == 0
	}
	if orEqual {
		if result, found := s.both(a, b, "__le"); found {
			return result
		}
		a, b = b, a
	}
	result, found := s.both(a, b, "__lt")
	if !found {
		s.Errorf("attempt to compare two %s values", a.Type())
	}
	return result != orEqual
}

func less(a, b float64, orEqual bool) bool { return a < b || orEqual && a == b }

func (s *State) length(v Value, name string) Value {
	if t := v.AsTable(); t != nil {
		return Number(t.Len())
	}
	text, ok := v.AsString()
	if !ok {
		s.typeError("get length of", name, v)
	}
	return Number(len(text))
}

func isText(v Value) bool {
	_, isString := v.AsString()
	return isString || v.isNumber()
}

// concat joins the stack from at on, from the right, and pops it.
func (s *State) concat(at int, names []string) Value {
	for top := len(s.stack); top > at+1; top = len(s.stack) {
		from := top
		for from > at && isText(s.stack[from-1]) {
			from--
		}
		if top-from >= 2 {
			joined := s.join(s.stack[from:])
			s.stack = append(s.stack[:from], joined)
			continue
		}
		a, b := s.stack[top-2], s.stack[top-1]
		handler := s.either(a, b, "__concat")
		if handler.IsNil() && isText(a) {
			s.typeError("concatenate", names[top-1-at], b)
		} else if handler.IsNil() {
			s.typeError("concatenate", names[top-2-at], a)
		}
		result := s.Call(handler, a, b)
		s.stack = append(s.stack[:top-2], result)
	}
	return s.pop(at)
}

func (s *State) join(values []Value) Value {
	var few [8]string
	parts, size := few[:0], 0
	for _, v := range values {
		text, _ := s.ToText(v)
		parts, size = append(parts, text), size+len(text)
	}
	s.Step(16)
	s.Alloc(16 + size)
	out := s.room(size)
	for _, part := range parts {
		out.WriteString(part)
	}
	return last(out, size)
}
