package bloomload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A source is the text that the ids are read from.
type source struct {
	io.ReadCloser
	size int64 // or -1, if it is not known
}

func openFile(path string) (source, error) {
	file := os.Stdin
	if path != "" && path != "-" {
		var err error
		file, err = os.Open(path)
		if err != nil {
			return source{}, err
		}
	} else if isTerminal(file) {
		return source{}, errors.New("no input: name a FILE, pipe the ids in, or put an export command after --")
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return source{file, info.Size()}, nil
	}
	return source{file, -1}, nil
}

// An export is the output of a command. It ends in an error unless the command
// exits with 0.
type export struct {
	cmd    *exec.Cmd
	output io.Reader
}

func startExport(command []string) (source, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return source{}, fmt.Errorf("the export did not start: %w", err)
	}
	return source{export{cmd, output}, -1}, nil
}

func (e export) Read(p []byte) (int, error) {
	n, err := e.output.Read(p)
	if err == io.EOF {
		// Only the program is named, since its arguments may hold a password.
		if err := e.cmd.Wait(); err != nil {
			return n, fmt.Errorf("the export (%s) failed: %w", e.cmd.Args[0], err)
		}
	}
	return n, err
}

// Close stops the command, if it is still running.
func (e export) Close() error { return e.cmd.Process.Kill() }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// A progress counts the bytes written to it, in a bar that shows only on a
// terminal. Trouble with the bar is no reason to fail a load.
type progress struct{ bar *progressbar.ProgressBar }

func (p progress) Write(b []byte) (int, error) {
	_ = p.bar.Add(len(b))
	return len(b), nil
}

func (p progress) erase() { _, _ = p.bar.Exit(), p.bar.Clear() }

// progress is first drawn when bytes arrive, so as not to cover a password prompt.
func (s source) progress() progress {
	return progress{progressbar.NewOptions64(s.size,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription("Loading"),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}
