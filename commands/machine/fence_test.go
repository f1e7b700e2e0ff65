package machine

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Stored logs replay only if the commands that change nothing go on fencing the same keys.
func TestWhichIdleWritesFence(t *testing.T) {
	token := regexp.MustCompile(`\d{10,}`)
	for command, fences := range map[string]struct{ missing, stale bool }{
		"HDEL k f":                     {true, false},
		"LPOP k":                       {true, false},
		"EXPIRE k 100 NX":              {true, false},
		"EXPIRE k 100":                 {true, false},
		"PERSIST k":                    {false, false},
		"GETEX k":                      {false, false},
		"GETEX k PERSIST":              {false, false},
		"GETEX k EX 100":               {true, false},
		"GETDEL k":                     {true, true},
		"DELIFEQ k v":                  {false, true},
		"DELIFEQ k other":              {false, false},
		"SET k v XX":                   {true, true},
		"SET k v NX":                   {true, false},
		"RENAME k k":                   {true, false},
		"MOVE k 1":                     {true, true},
		"COPY other k":                 {false, false},
		"SETBIT k 0 0":                 {true, true},
		"SETRANGE k 0 ":                {true, true},
		"SETRANGE k 9999999999 v":      {false, false},
		"BITFIELD k GET u8 0":          {false, false},
		"BITFIELD k INCRBY u8 0 0":     {true, true},
		"BF.INSERT k NOCREATE ITEMS a": {false, false},
	} {
		for stale, want := range map[bool]bool{false: fences.missing, true: fences.stale} {
			r := newRig(t, Options{})
			if stale {
				r.do("SET", "k", "v")
				r.do("INVALIDATE", "k")
			}
			granted := token.FindString(r.do("GETORLOCK", "k"))
			r.do(strings.Split(command, " ")...)
			r.do("SET", "unrelated", "v")
			assert.Equal(t, want, r.do("FILL", "k", granted, "row", "60") == ":0\r\n", "%s, with a stale value: %v", command, stale)
		}
	}
}
