package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARunHasExactlyItsSteps(t *testing.T) {
	e := NewEngine()
	loop := func(n int) (int, error) {
		_, steps, err := evaluate(e, fmt.Sprintf("for i = 1, %d do end", n), 0)
		return steps, err
	}
	one, _ := loop(1)
	two, _ := loop(2)
	most := 1 + (12_000_000-one)/(two-one)
	_, err := loop(most)
	require.NoError(t, err)
	_, err = loop(most + 1)
	require.ErrorContains(t, err, "limit of 12000000 steps")
}

func TestTheLimitsOfTheLanguage(t *testing.T) {
	format := func(source string) func(int) string {
		return func(n int) string { return fmt.Sprintf(source, n) }
	}
	for refusal, l := range map[string]struct {
		most   int
		source func(n int) string
	}{
		"syntax levels":       {1000, func(n int) string { return strings.Repeat("do ", n) + strings.Repeat("end ", n) }},
		"limit of 64 MiB":     {63, format("local s = ('x'):rep(%d * 2^20 + 2^20 - 1024)")},
		"too many captures":   {32, format("string.find('', ('()'):rep(%d))")},
		"pattern too complex": {199, format("local n = %d string.match(('a'):rep(n), ('a?'):rep(n))")},
		"loop in gettable":    {99, format("local t = {} for i = 1, %d do t = setmetatable({}, {__index = t}) end return t.x")},
	} {
		_, _, err := evaluate(NewEngine(), l.source(l.most), 0)
		assert.NoError(t, err, refusal)
		_, _, err = evaluate(NewEngine(), l.source(l.most+1), 0)
		assert.ErrorContains(t, err, refusal)
	}
}
