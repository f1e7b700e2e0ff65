// Package operations tests what an operator does, on real processes: the command
// line, backups, Sentinel, TLS, secrets and the compose file.
package operations

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const password = "a-password-for-the-tests"

func startCluster(t *testing.T) *harness.Cluster {
	t.Parallel()
	return harness.StartCluster(t, harness.Options{Password: password})
}

// corral runs a subcommand, and returns what it printed and its exit status.
func corral(t *testing.T, args ...string) (string, int) {
	p := harness.Spawn(t, append([]string{harness.Binary(t)}, args...)...)
	status := p.Wait()
	return p.Log(), status
}

// at adds the flags that point a subcommand at a node.
func at(n *harness.Node, args ...string) []string {
	return append(args, "--addr", n.Addr, "--password="+n.Password)
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	output, status := corral(t, args...)
	require.Zero(t, status, output)
	return output
}

// eventuallySucceed is for a subcommand that an election, or a member that is stalled, can spoil.
func eventuallySucceed(t *testing.T, args ...string) {
	t.Helper()
	harness.Eventually(t, "corral "+strings.Join(args, " "), func() error {
		if output, status := corral(t, args...); status != 0 {
			return errors.New(output)
		}
		return nil
	})
}

func refused(t *testing.T, why string, args ...string) {
	t.Helper()
	output, status := corral(t, args...)
	require.NotZero(t, status, output)
	require.Contains(t, output, why)
}

// waitReply waits until a command's reply contains want.
func waitReply(t *testing.T, s *harness.Server, want string, command ...any) {
	t.Helper()
	harness.Eventually(t, want, func() error {
		reply, err := s.Ask(command...)
		if err != nil && reply.Type != '-' {
			return err
		}
		if !strings.Contains(reply.String(), want) {
			return fmt.Errorf("%v returns %s", command, reply)
		}
		return nil
	})
}
