package server

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/tests/harness"
)

func TestAHelloThatFailsDoesNothing(t *testing.T) {
	gate := access.NewGate(slog.New(slog.DiscardHandler))
	gate.Set(access.OneUser("right"))
	addr := listen(t, newServer(t, Config{MaxClients: 10, Gate: gate}))
	for _, c := range []struct {
		refusal string
		options []any
	}{
		{"NOAUTH", nil},
		{"WRONGPASS", []any{"AUTH", "default", "wrong"}},
		{"WRONGPASS", []any{"AUTH", "default", "right", "AUTH", "default", "wrong"}},
		{"Syntax error", []any{"AUTH", "default", "right", "OTHER"}},
		{"cannot contain spaces", []any{"AUTH", "default", "right", "SETNAME", "a b"}},
	} {
		conn := harness.Dial(t, addr)
		require.ErrorContains(t, conn.Do(append([]any{"HELLO", 3, "SETNAME", "name"}, c.options...)...).Err(), c.refusal)
		require.ErrorContains(t, conn.Do("PING").Err(), "NOAUTH")
		conn.Expect("OK", "AUTH", "right")
		require.Regexp(t, " name= .* resp=2 ", conn.Do("CLIENT", "INFO").Text)
	}
	conn := harness.Dial(t, addr)
	require.NoError(t, conn.Do("HELLO", 3, "SETNAME", "name", "AUTH", "default", "wrong", "AUTH", "default", "right").Err())
	conn.Expect("name", "CLIENT", "GETNAME")
}
