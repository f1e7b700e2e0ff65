package stdlib

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands/script/lua"
)

func stringLibrary() lua.Library {
	return lua.Natives(map[string]lua.Native{
		"len": func(a lua.Args) lua.Value { return lua.Number(len(a.Text(1))) },
		"sub": substring, "byte": byteValues, "char": char, "rep": repeat, "format": format,
		"lower": rewrite(recase('A')), "upper": rewrite(recase('a')), "reverse": rewrite(slices.Reverse[[]byte]),
		"find": find, "match": match, "gmatch": gmatch, "gsub": gsub,
	})
}

// offset turns a position that may count from the end into one that counts from 1.
func offset(at int, text string) int {
	if at < 0 {
		return max(at+len(text)+1, 0)
	}
	return at
}

func between(text string, first, last int) string {
	first, last = max(offset(first, text), 1), min(offset(last, text), len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func substring(a lua.Args) lua.Value {
	a.Step(8)
	return lua.String(between(a.Text(1), a.Int(2), a.OptInt(3, -1)))
}

func byteValues(a lua.Args) lua.Value {
	first := a.OptInt(2, 1)
	text := between(a.Text(1), first, a.OptInt(3, first))
	if len(text) > lua.MaxResults {
		a.Errorf("stack overflow (string slice too long)")
	}
	for i := range len(text) {
		a.Push(lua.Number(int(text[i])))
	}
	return a.Return()
}

func char(a lua.Args) lua.Value {
	a.Step(2 * len(a.Values))
	text := make([]byte, len(a.Values))
	for i := range text {
		code := a.Int(i + 1)
		text[i] = byte(code)
		if code < 0 || code > 255 {
			a.Bad(i+1, "invalid value")
		}
	}
	return a.Copy(text)
}

func repeat(a lua.Args) lua.Value {
	text, n := a.Text(1), max(0, min(a.Int(2), lua.MaxBytes+1))
	a.Step(16)
	a.Alloc(len(text) * n)
	return lua.String(strings.Repeat(text, n))
}

func rewrite(change func([]byte)) lua.Native {
	return func(a lua.Args) lua.Value {
		text := a.Text(1)
		a.Step(len(text) / 2)
		a.Alloc(len(text))
		changed := []byte(text)
		change(changed)
		return a.Copy(changed)
	}
}

// recase flips the case of the 26 ASCII letters from first on.
func recase(first byte) func([]byte) {
	return func(text []byte) {
		for i, b := range text {
			if b-first < 26 {
				text[i] ^= 0x20
			}
		}
	}
}
