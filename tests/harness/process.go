package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// shownLog is how many bytes of a process's output a failed test prints.
const shownLog = 8 << 10

var crashReport = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`)

// libraryRace is the report of one race inside hashicorp/raft, in either order.
// When a member's address changes, the leader stores its id again, unchanged, while
// a replicator may be reading that. Any mix of the two strings is the same id.
var libraryRace = regexp.MustCompile(`WARNING: DATA RACE\n(?:.+\n  github.com/hashicorp/raft\.(?:updateLastAppended|\(\*Raft\)\.startStopReplication)\(\)\n(?:.+\n)+\n){2}`)

// A Process is a program that can be stopped and started again. It is killed,
// with its children, when the test ends. A panic or a data race in its output
// fails the test, and a failed test prints that output.
type Process struct {
	// Args is the program and its arguments, and Env what is added to its
	// environment. Both may be changed between runs.
	Args, Env []string
	// CPUs, if set, is the list of cores that taskset keeps it on.
	CPUs string

	t       T
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// NewProcess prepares a program without starting it.
func NewProcess(t T, args ...string) *Process {
	p := &Process{Args: args, t: t, logPath: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(p.cleanUp)
	return p
}

// Spawn starts a program.
func Spawn(t T, args ...string) *Process {
	t.Helper()
	p := NewProcess(t, args...)
	p.Launch()
	return p
}

// Launch starts the program, and waits for nothing.
func (p *Process) Launch() {
	p.t.Helper()
	require.False(p.t, p.Running(), "%v is already running", p.Args)
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(p.t, err)
	defer log.Close()

	cmd := p.command()
	cmd.Stdout, cmd.Stderr = log, log
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The kernel kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // Wait reports the outcome, from ProcessState
	}()
	require.NoError(p.t, <-started)
	p.cmd, p.exited = cmd, exited
}

func (p *Process) command() *exec.Cmd {
	args := p.Args
	if p.CPUs != "" {
		args = append([]string{"taskset", "-c", p.CPUs}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = environment(p.Env)
	cmd.Dir = filepath.Dir(p.logPath)
	cmd.SysProcAttr = childAttributes()
	return cmd
}

// PID returns the process id of the latest run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// RSS returns the program's resident memory, in bytes.
func (p *Process) RSS() int64 {
	p.t.Helper()
	all, _, err := resident(p.PID())
	require.NoError(p.t, err)
	return all
}

// OwnRSS is RSS without the pages of the program's file. How many of those are mapped
// depends on how the system has cached the file, and it can take them back.
func (p *Process) OwnRSS() int64 {
	p.t.Helper()
	all, files, err := resident(p.PID())
	require.NoError(p.t, err)
	return all - files
}

// Running reports whether the program was started and has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Signal sends a signal to the program.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Wait waits for the program to exit, and returns its status: -1 if a signal
// ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%v did not exit in %v", p.Args, Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the program and its children with SIGKILL, if it is running.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL) // fails only if it has just exited
		<-p.exited
	}
}

// Terminate sends SIGTERM, and requires a clean exit.
func (p *Process) Terminate() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.t, p.Wait(), "exit status after SIGTERM")
}

// Log returns all that the program has printed, over all its runs.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath) // missing before the first run
	return string(text)
}

// Await is Eventually, but fails at once if the program exits.
func (p *Process) Await(what string, check func() error) {
	p.t.Helper()
	Eventually(p.t, what, func() error {
		require.True(p.t, p.Running(), "%v exited during the wait for %s", p.Args, what)
		return check()
	})
}

// WaitLog waits until the program's output matches a pattern, and returns the
// groups of the first match.
func (p *Process) WaitLog(pattern string) []string {
	p.t.Helper()
	var match []string
	wanted := regexp.MustCompile(pattern)
	p.Await("its output to match "+pattern, func() error {
		if match = wanted.FindStringSubmatch(p.Log()); match == nil {
			return errors.New("it does not")
		}
		return nil
	})
	return match[1:]
}

func (p *Process) cleanUp() {
	p.Kill()
	log := libraryRace.ReplaceAllString(p.Log(), "")
	if at := crashReport.FindStringIndex(log); at != nil {
		p.t.Errorf("%v:\n%s", p.Args, log[at[0]:min(len(log), at[0]+shownLog)])
	} else if p.t.Failed() {
		p.t.Logf("%v:\n%s", p.Args, log[max(0, len(log)-shownLog):])
	}
}
