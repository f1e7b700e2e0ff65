//go:build external

package differential

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Redis's answer is certain for any small set, and for a large one whose members rise
// with their scores.
func TestRangesOfMembersWhoseScoresDiffer(t *testing.T) {
	p := newPair(t, harness.StartNode(t, harness.Options{Memory: true}))
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		size, large := 1+random.IntN(8), round%10 == 0
		if large {
			size = 300
		}
		add := command{"ZADD", "z"}
		for i := range size {
			score := random.IntN(3)
			if large {
				score = i / 7
			}
			add = append(add, strconv.Itoa(score), fmt.Sprintf("%03d", i))
		}
		edge := func() string {
			member := fmt.Sprintf("%03d", random.IntN(size+1))
			return []string{"-", "+", "[" + member, "[" + member, "(" + member, "(" + member}[random.IntN(6)]
		}
		limit := fmt.Sprintf("LIMIT %d %d", random.IntN(4)-1, random.IntN(5)-1)
		commands := []command{{"DEL", "z"}, add}
		for _, form := range []string{
			"ZRANGEBYLEX z %s %s", "ZRANGEBYLEX z %s %s " + limit, "ZREVRANGEBYLEX z %s %s", "ZRANGE z %s %s BYLEX REV " + limit,
			"ZLEXCOUNT z %s %s", "ZRANGESTORE to z %s %s BYLEX", "ZREMRANGEBYLEX z %s %s",
		} {
			commands = append(commands, strings.Fields(fmt.Sprintf(form, edge(), edge())))
		}
		_, err := p.exchange(append(commands, command{"ZRANGE", "z", "0", "-1"}, command{"ZRANGE", "to", "0", "-1"})...)
		require.NoError(t, err, "after %q", add)
	}
}
