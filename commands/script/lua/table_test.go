package lua

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// plain returns a string or a number as Go has it.
func plain(v Value) any {
	if text, ok := v.AsString(); ok {
		return text
	}
	return v.num
}

func TestTableActsAsAMap(t *testing.T) {
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 0)), new(Env).NewState()
		table, model := s.NewTable(0, 0), map[any]Value{}
		set := func(key, value Value) {
			s.RawSet(table, key, value)
			model[plain(key)] = value
			if value.IsNil() {
				delete(model, plain(key))
			}
		}
		for i := range 400 {
			key, value := Number(random.IntN(int(3+seed/4))-2), Number(i)
			if random.IntN(4) == 0 {
				key = String(FormatNumber(key.num))
			}
			if random.IntN(3) == 0 {
				value = Value{}
			}
			require.Equal(t, model[plain(key)], s.RawGet(table, key))
			set(key, value)
			n := table.Len()
			require.True(t, model[float64(n+1)].IsNil() && (n == 0 || !model[float64(n)].IsNil()), "the length is not a border")
		}
		// Lua lets a traversal clear fields as it goes.
		for key, value := s.Next(table, Value{}); !key.IsNil(); key, value = s.Next(table, key) {
			require.Equal(t, model[plain(key)], value)
			set(key, Value{})
		}
		require.Empty(t, model)
	}
}
