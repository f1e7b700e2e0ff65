package harness

import (
	"fmt"
	"syscall"

	"github.com/prometheus/procfs"
)

// childAttributes gives a child a process group of its own, and has the kernel
// kill it if the test dies without cleaning up.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// stopped fails while any thread of a process runs. On a busy machine, some go
// on for a while after a SIGSTOP.
func stopped(pid int) error {
	threads, err := procfs.AllThreads(pid)
	for _, thread := range threads {
		if stat, err := thread.Stat(); err == nil && stat.State != "T" {
			return fmt.Errorf("thread %d is in state %s", thread.PID, stat.State)
		}
	}
	return err
}

func resident(pid int) (all, files int64, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0, err
	}
	status, err := process.NewStatus()
	return int64(status.VmRSS), int64(status.RssFile), err
}
