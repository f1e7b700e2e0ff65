// Package stdlib is the libraries that scripts see in Redis, but for "redis"
// itself. Each function charges for its work; none sees a file, a clock or an address.
package stdlib

import (
	"maps"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/commands/script/lua"
)

// Globals returns the global functions and the libraries.
func Globals() lua.Library {
	globals := lua.Natives(map[string]lua.Native{
		"assert": assert, "error": raise, "pcall": pcall, "xpcall": xpcall,
		"select": selectArgs, "unpack": unpack, "next": next, "loadstring": loadString,
		"tonumber": toNumber, "tostring": toString, "getmetatable": getMetatable, "setmetatable": setMetatable,
		"type":     func(a lua.Args) lua.Value { return lua.String(a.Any(1).Type()) },
		"rawequal": func(a lua.Args) lua.Value { return lua.Bool(a.RawEqual(a.Any(1), a.Any(2))) },
		"rawget":   func(a lua.Args) lua.Value { return a.RawGet(a.Table(1), a.Any(2)) },
		"rawset":   rawSet,
		// What the collector has done differs from node to node, so these say nothing of it.
		"collectgarbage": zero, "gcinfo": zero,
	})
	maps.Copy(globals, lua.Library{
		"_VERSION": lua.String("Lua 5.1"),
		"pairs":    iterator("pairs", globals["next"], lua.Value{}),
		"ipairs":   iterator("ipairs", lua.NewFunction("(for generator)", nextElement), lua.Number(0)),
		"string":   stringLibrary().Freeze(),
		"table":    tableLibrary().Freeze(),
		"math":     mathLibrary().Freeze(),
		"bit":      bitLibrary().Freeze(),
		"struct":   structLibrary().Freeze(),
		"cjson":    jsonLibrary().Freeze(),
		"cmsgpack": msgpackLibrary().Freeze(),
	})
	return globals
}

func zero(lua.Args) lua.Value { return lua.Number(0) }

func assert(a lua.Args) lua.Value {
	if a.Any(1).True() {
		return a.Return(a.Values...)
	}
	if a.Opt(2).IsNil() {
		a.Errorf("assertion failed!")
	}
	a.Errorf("%s", a.Text(2))
	return lua.Value{}
}

func raise(a lua.Args) lua.Value {
	v, level := a.Opt(1), a.OptInt(2, 1)
	if text, ok := a.ToText(v); ok && level > 0 {
		message := a.NewBuffer()
		message.Add(a.Where(level), text)
		v = message.Value()
	}
	a.Raise(v)
	return v
}

// protect calls f. If it succeeds, its results have been pushed behind a true.
func protect(a lua.Args, f lua.Value, args []lua.Value) *lua.Error {
	return a.Try(func() {
		a.Push(lua.Bool(true))
		a.PushCall(f, args...)
	})
}

// pcall gives the text of an error reply, and not its table, as Redis does.
func pcall(a lua.Args) lua.Value {
	f := a.Any(1)
	err := protect(a, f, a.Values[1:])
	if err == nil {
		return a.Return()
	}
	if text := err.Value.AsTable().Field("err"); text.Type() == "string" {
		return a.Return(lua.Bool(false), text)
	}
	return a.Return(lua.Bool(false), err.Value)
}

func xpcall(a lua.Args) lua.Value {
	handler := a.Any(2)
	err := protect(a, a.Opt(1), nil)
	if err == nil {
		return a.Return()
	}
	result := lua.String("error in error handling")
	a.Try(func() { result = a.Call(handler, err.Value) })
	return a.Return(lua.Bool(false), result)
}

func selectArgs(a lua.Args) lua.Value {
	if text, _ := a.Opt(1).AsString(); strings.HasPrefix(text, "#") {
		return lua.Number(len(a.Values) - 1)
	}
	i := min(a.Int(1), len(a.Values))
	if i < 0 {
		i += len(a.Values)
	}
	if i < 1 {
		a.Bad(1, "index out of range")
	}
	return a.Return(a.Values[i:]...)
}

func unpack(a lua.Args) lua.Value {
	t := a.Table(1)
	first, last := a.OptInt(2, 1), a.OptInt(3, t.Len())
	if last-first >= lua.MaxResults {
		a.Errorf("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		a.Push(a.RawGet(t, lua.Number(i)))
	}
	return a.Return()
}

func next(a lua.Args) lua.Value {
	key, value := a.Next(a.Table(1), a.Opt(2))
	if key.IsNil() {
		return key
	}
	return a.Return(key, value)
}

func nextElement(a lua.Args) lua.Value {
	i := lua.Number(a.Int(2) + 1)
	if value := a.RawGet(a.Table(1), i); !value.IsNil() {
		return a.Return(i, value)
	}
	return a.Return()
}

func iterator(name string, next, start lua.Value) lua.Value {
	return lua.NewFunction(name, func(a lua.Args) lua.Value { return a.Return(next, a.Table(1).Value(), start) })
}

func loadString(a lua.Args) lua.Value {
	f, err := a.Load(a.Text(1))
	if err != nil {
		return a.Return(lua.Value{}, lua.String(err.Error()))
	}
	return f
}

func toNumber(a lua.Args) lua.Value {
	base := a.OptInt(2, 10)
	if base == 10 {
		if n, ok := a.ToNumber(a.Any(1)); ok {
			return lua.Number(n)
		}
		return lua.Value{}
	}
	text := a.Text(1)
	a.Step(16 + len(text))
	if base < 2 || base > 36 {
		a.Bad(2, "base out of range")
	}
	text = strings.Trim(text, lua.Spaces)
	if base == 16 {
		text = strings.TrimPrefix(strings.TrimPrefix(text, "0x"), "0X")
	}
	if n, err := strconv.ParseUint(text, base, 64); err == nil {
		return lua.Number(float64(n))
	}
	return lua.Value{}
}

func toString(a lua.Args) lua.Value {
	if handler := a.Metamethod(a.Any(1), "__tostring"); !handler.IsNil() {
		return a.Call(handler, a.Any(1))
	}
	return lua.String(a.Describe(a.Any(1)))
}

func getMetatable(a lua.Args) lua.Value {
	if shown := a.Metamethod(a.Any(1), "__metatable"); !shown.IsNil() {
		return shown
	}
	return a.Metatable(a.Any(1)).Value()
}

func setMetatable(a lua.Args) lua.Value {
	t, meta := a.Table(1), a.Opt(2)
	if len(a.Values) < 2 || !meta.IsNil() && meta.AsTable() == nil {
		a.Bad(2, "nil or table expected")
	}
	if !a.Metamethod(t.Value(), "__metatable").IsNil() {
		a.Errorf("cannot change a protected metatable")
	}
	a.SetMetatable(t, meta.AsTable())
	return t.Value()
}

func rawSet(a lua.Args) lua.Value {
	a.RawSet(a.Table(1), a.Any(2), a.Any(3))
	return a.Any(1)
}
