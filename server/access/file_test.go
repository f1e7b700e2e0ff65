package access_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/server"
	"github.com/corral-cache/corral/server/access"
)

var table, sentinelTable = server.Commands(), server.SentinelCommands()

// listed parses a file, and returns it as ACL LIST would.
func listed(text string, passwords ...string) (string, error) {
	users, err := access.Parse(text, passwords, table, sentinelTable)
	if err != nil {
		return "", err
	}
	var list strings.Builder
	for _, user := range users.All() {
		fmt.Fprintln(&list, user)
	}
	return list.String(), nil
}

// These are the digests of "a" and "b".
const (
	a = "#ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
	b = "#3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d"
)

var meanings = map[string]string{
	"":                                 "off resetchannels -@all",
	"ON >a >b >a <a":                   "on " + b + " resetchannels -@all",
	"on nopass " + a + " >b !" + b[1:]: "on " + a + " resetchannels -@all",
	"on >a nopass allkeys allchannels allcommands":                               "on nopass ~* &* +@all",
	"on >a ~* +@all reset %r~x %W~x %W~y":                                        "off ~x %W~y resetchannels -@all",
	"sanitize-payload &a resetchannels &B +set nocommands +GET -@Dangerous":      "off resetchannels &B -@all +get -@dangerous",
	"+@all -cluster|info -xinfo|stream -@stream -acl|setuser -sentinel|failover": "off resetchannels +@all -cluster|info -xinfo|stream -@stream -acl|setuser -sentinel|failover",
}

func TestRulesMeanWhatTheyDoInRedis(t *testing.T) {
	for rules, want := range meanings {
		list, err := listed("user a " + rules)
		require.NoError(t, err, rules)
		assert.Equal(t, "user a "+want+"\nuser default off ~* &* +@all\n", list)
	}
}

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = "user a on >a ~x:*\nuser b on >b +get\n"
	want, err := listed(clean)
	require.NoError(t, err)
	for _, saved := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, " ", " \t"),
		strings.TrimSpace(clean), "# our users\n\n  " + strings.ReplaceAll(clean, "\n", " \n\n"),
	} {
		got, err := listed(saved)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestARefusalNamesTheCauseAndNoPassword(t *testing.T) {
	many := func(n int, format string) (text string) {
		var all strings.Builder
		for i := range n {
			fmt.Fprintf(&all, format, i)
		}
		return all.String()
	}
	for text, want := range map[string]string{
		"# nobody\n":                       "names no user",
		"\nrequirepass hunter2":            "line 2: a line must start with the word user",
		"user a\nuser a":                   `line 2: the user "a" is there twice`,
		"user a >my hunter2":               "word 4: it is not a rule",
		`user a ">hunter2"`:                "word 3: it is not a rule",
		"user a #hunter2":                  "64 hex digits",
		"user a on # the shop":             "a comment must have a line of its own",
		"user a <hunter2":                  "does not have",
		"user a > hunter2":                 "is empty",
		"user a >hunter2\u00a0~*":          "invisible character U+00A0",
		"u\x00s\x00":                       "invisible character U+0000",
		"user a (~x +get)":                 "selectors",
		"user a +select|0":                 "first argument of select",
		"user a -flushal":                  `no command "flushal"`,
		"user a -config|sett":              `no command "config|sett"`,
		"user a -@risky":                   `no category "risky"`,
		"user a %X~k":                      "starts with ~",
		"user " + strings.Repeat("n", 129): "limit of 128 bytes",
		"user a" + many(101, " >%d"):       "limit of 100 passwords",
		"user a" + many(4000, " ~%d"):      "limit of 16384 bytes",
		many(10_001, "user u%d\n"):         "limit of 10000 users",
		many(7000, "user u%d ~a ~b &c\n"):  "limit of 20000 patterns",
	} {
		_, err := listed(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheFlagsPasswordIsTheDefaultUsers(t *testing.T) {
	for text, want := range map[string]string{
		"user x":                      "user default on " + a + " ~* &* +@all\n",
		"user default on nopass +get": "user default on " + a + " resetchannels -@all +get\n",
		"user default on >a >b":       "user default on " + a + " " + b + " resetchannels -@all\n",
		"user default off":            "user default off " + a + " resetchannels -@all\n",
	} {
		list, err := listed(text, "a")
		require.NoError(t, err)
		assert.Contains(t, list, want)
	}
	_, err := listed("user default on >b", "a")
	require.ErrorContains(t, err, "keep them in one place")
}

// Whatever loads must mean the same when it is listed and loaded again, and when the log holds it.
func FuzzParse(f *testing.F) {
	for rules := range meanings {
		f.Add("user a " + rules + "\r\n# b\nuser default on ~[a-c]*x* +@all")
	}
	f.Fuzz(func(t *testing.T, text string) {
		users, err := access.Parse(text, nil, table, sentinelTable)
		if err != nil {
			return
		}
		for _, user := range users.All() {
			decoded, err := acl.Decode(user.Rights.Encoded())
			require.NoError(t, err)
			require.Equal(t, user.Rights.Encoded(), decoded.Encoded())
			require.Equal(t, user.Rights.Unlimited(), decoded.Unlimited())
		}
		list, _ := listed(text)
		again, err := listed(list)
		require.NoError(t, err)
		require.Equal(t, list, again)
	})
}
