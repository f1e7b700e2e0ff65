package stdlib

import (
	"slices"

	"github.com/corral-cache/corral/commands/script/lua"
)

func tableLibrary() lua.Library {
	return lua.Natives(map[string]lua.Native{
		"concat": concat, "insert": insert, "remove": remove, "sort": sortTable, "maxn": maxN,
		"getn": func(a lua.Args) lua.Value { return lua.Number(a.Table(1).Len()) },
	})
}

func concat(a lua.Args) lua.Value {
	t, separator, out := a.Table(1), "", a.NewBuffer()
	if !a.Opt(2).IsNil() {
		separator = a.Text(2)
	}
	for i, last := a.OptInt(3, 1), a.OptInt(4, t.Len()); i <= last; i++ {
		v := a.RawGet(t, lua.Number(i))
		text, ok := a.ToText(v)
		if !ok {
			a.Errorf("invalid value (%s) at index %d in table for 'concat'", v.Type(), i)
		}
		out.Add(text)
		if i < last {
			out.Add(separator)
		}
	}
	return out.Value()
}

func insert(a lua.Args) lua.Value {
	switch t := a.Table(1); len(a.Values) {
	case 2:
		a.Append(t, a.Any(2))
	case 3:
		if at := a.Int(2); at >= 1 && at <= t.Len() {
			a.Splice(t, at-1, at-1, a.Any(3))
		} else {
			a.RawSet(t, lua.Number(at), a.Any(3))
		}
	default:
		a.Errorf("wrong number of arguments to 'insert'")
	}
	return a.Return()
}

func remove(a lua.Args) lua.Value {
	t := a.Table(1)
	at := a.OptInt(2, t.Len())
	if at < 1 || at > t.Len() {
		return a.Return()
	}
	removed := t.Elements()[at-1]
	a.Splice(t, at-1, at)
	return removed
}

func maxN(a lua.Args) lua.Value {
	var most float64
	for key := range a.Pairs(a.Table(1)) {
		if n, ok := key.AsNumber(); ok {
			most = max(most, n)
		}
	}
	return lua.Number(most)
}

func sortTable(a lua.Args) lua.Value {
	t, order := a.Table(1), a.Opt(2)
	if !order.IsNil() && order.Type() != "function" {
		a.Expected(2, "function")
	}
	a.Alloc(48 * t.Len())
	values := slices.Clone(t.Elements()) // the comparison may change the table
	mergeSort(values, make([]lua.Value, len(values)/2), func(x, y lua.Value) bool {
		a.Step(5)
		if order.IsNil() {
			return a.Less(x, y, false)
		}
		return a.Call(order, x, y).True()
	})
	a.Splice(t, 0, t.Len(), values...)
	return a.Return()
}

// mergeSort is written out because a script can see, and pays for, each comparison,
// and those of package slices may change with the version of Go.
func mergeSort(values, scratch []lua.Value, less func(x, y lua.Value) bool) {
	if len(values) < 2 {
		return
	}
	left, right := values[:len(values)/2], values[len(values)/2:]
	mergeSort(left, scratch, less)
	mergeSort(right, scratch, less)
	left = append(scratch[:0], left...)
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && less(right[0], left[0]) {
			values[i], right = right[0], right[1:]
		} else {
			values[i], left = left[0], left[1:]
		}
	}
}
