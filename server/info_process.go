package server

import (
	"fmt"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// residentMemory is known only where there is a /proc.
func residentMemory() (bytes int64, known bool) {
	self, err := procfs.Self()
	if err != nil {
		return 0, false
	}
	stat, err := self.Stat()
	return int64(stat.ResidentMemory()), err == nil
}

func infoCPU(add infoFunc) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	add("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
	add("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
}
