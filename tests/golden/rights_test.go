package golden

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/grammar"
)

// users have every kind of rule among them.
var users = []struct{ name, rules string }{
	{"app", `~*[12] %R~*3 %W~*4 ~p:* &news:* +@all -@dangerous +keys`},
	{"reader", `%R~* +@read +@connection`},
	{"picky", `allkeys allchannels +@all -@sortedset +zadd -@list -object|encoding -tag.del`},
}

// aclFile adds to each user's rules what it takes to note a reply.
func aclFile() string {
	var file strings.Builder
	file.WriteString("user default on nopass ~* &* +@all\n")
	for _, user := range users {
		fmt.Fprintf(&file, "user %s on >sesame %s +eval +select +append ~replies*\n", user.name, user.rules)
	}
	return file.String()
}

// otherNeeds ask for rights to more than their keys, or have replies that depend on them.
const otherNeeds = "KEYS *, SCAN 0 COUNT 100, OBJECT ENCODING set1, PUBLISH news:1 a, PUBLISH gossip a, " +
	"SETLOGICAL p:1 v 1h TAG p:tag, SETLOGICAL p:2 v 1h TAG q:tag, TAG.DEL p:tag, TAG.INVALIDATE q:tag, " +
	"GETORLOCK p:3 FILTER p:ids 1, GETORLOCK p:4 FILTER q:ids 1, PREFIX.INVALIDATE p:, PREFIX.DEL q:, SORT list1 BY q:* GET #"

// limitedUsers runs commands in scripts, which go into the log with their caller's rights.
// A replay must allow and deny the same ones.
func limitedUsers(c *client) {
	g := grammar.Generator{Rand: rand.New(rand.NewPCG(4, 0))}
	for range 4 {
		for _, user := range users {
			c.Expect("OK", "AUTH", user.name, "sesame")
			batch := lines(otherNeeds)
			for len(batch) < 200 {
				for _, command := range g.Next() {
					batch = append(batch, anys(command))
				}
			}
			denied := 0
			for _, command := range batch {
				if strings.Contains(c.traced(command).Text, "ACL failure") {
					denied++
				}
			}
			require.Positive(c.t, denied, user.name)
			require.Less(c.t, denied, len(batch), user.name)
			c.Expect("RESET", "RESET")
			c.noteKeys()
		}
	}
}
