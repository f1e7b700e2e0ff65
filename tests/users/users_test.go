// Package users tests who may log in and what they may do, and the rotation of what they log in with.
package users

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Every user has this password. The default user has it from the flag, and may do everything.
const password = "sesame"

const (
	noKey     = "-NOPERM No permissions to access a key"
	noChannel = "-NOPERM No permissions to access a channel"
)

// aclText makes a file of lines that each have a name, and then the rules.
func aclText(users ...string) string {
	var text strings.Builder
	for _, user := range users {
		name, rules, _ := strings.Cut(user, " ")
		fmt.Fprintf(&text, "user %s on >%s %s\n", name, password, rules)
	}
	return text.String()
}

func withUsers(t *testing.T, users ...string) (options harness.Options, file string) {
	file = harness.WriteFile(t, aclText(users...))
	return harness.Options{Password: password, Flags: []string{"--aclfile", file}}, file
}

func startWith(t *testing.T, users ...string) (node *harness.Node, file string) {
	options, file := withUsers(t, users...)
	options.Memory = true
	return harness.StartNode(t, options), file
}

func rewrite(t *testing.T, file, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
}

func logIn(t *testing.T, addr, user string) *harness.Conn {
	t.Helper()
	conn := harness.Dial(t, addr)
	conn.Expect("OK", "AUTH", user, password)
	return conn
}

// say sends a command as a person types it, and returns the reply as it prints.
func say(t *testing.T, conn *harness.Conn, line string) string {
	t.Helper()
	return conn.Do(anys(harness.Words(t, line))...).String()
}

// converse takes pairs of a command, and a regular expression for the start of its reply.
func converse(t *testing.T, conn *harness.Conn, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		require.Regexp(t, "^"+pairs[i+1], say(t, conn, pairs[i]), pairs[i])
	}
}

func anys(words []string) (args []any) {
	for _, word := range words {
		args = append(args, word)
	}
	return args
}

func requireClosed(t *testing.T, conn *harness.Conn) {
	t.Helper()
	for {
		if _, err := conn.Receive(); err != nil {
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
			return
		}
	}
}

// get asks the HTTP port, as a user unless that is "".
func get(t *testing.T, client *http.Client, url, user, password string) (status int, body string) {
	t.Helper()
	return harness.Get(t, client, url, func(request *http.Request) {
		if user != "" {
			request.SetBasicAuth(user, password)
		}
	})
}
