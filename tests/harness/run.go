package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// runTime bounds a program that runs to its end, which may be a whole build.
const runTime = 5 * Patience

// A Shell runs programs to their end, where a Process runs beside the test. Its
// zero value uses the test's own folder and environment.
type Shell struct {
	Dir, Stdin string
	Env        []string // NAME=value
}

// Try runs a program, on any goroutine. An error quotes all that it printed.
func (s Shell) Try(args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), runTime)
	defer cancel()
	var out, complaints strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.Dir, environment(s.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.Stdin), &out, &complaints
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%v: %w\n%s%s", args, err, &out, &complaints)
	}
	return out.String(), complaints.String(), err
}

// Run runs a program, which must succeed, and returns all that it printed.
func (s Shell) Run(t T, args ...string) string {
	t.Helper()
	stdout, stderr, err := s.Try(args...)
	require.NoError(t, err)
	return stdout + stderr
}

// Run is that of the zero Shell.
func Run(t T, args ...string) string {
	t.Helper()
	return Shell{}.Run(t, args...)
}

// environment is that of a child. The developer's own CORRAL_PASSWORD and the like
// must not reach it.
func environment(added []string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CORRAL_") })
	return slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, added)
}
