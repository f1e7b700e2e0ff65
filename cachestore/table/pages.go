//go:build !race

package table

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mapPage ends the process if the system has no memory, as Go's allocator
// does. A panic could be recovered, and leave this node differing from the rest.
func mapPage() []byte {
	mem, err := unix.Mmap(-1, 0, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		fmt.Fprintln(os.Stderr, "corral: out of memory; lower --maxmemory:", err)
		os.Exit(1)
	}
	keepSmall(mem)
	return mem
}

func unmap(mem []byte) { _ = unix.Munmap(mem) }

func discard(mem []byte) { _ = unix.Madvise(mem, unix.MADV_DONTNEED) }
