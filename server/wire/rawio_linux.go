package wire

import (
	"syscall"
	"unsafe"
)

// These are for sockets that never block, so the scheduler need not be told of the
// call. Telling it wakes its monitor thread, which may hand the processor over. The
// socket calls also skip the checks that read and write make for files.

func rawRead(fd uintptr, b []byte) (int, syscall.Errno) { return rawCall(syscall.SYS_RECVFROM, fd, b) }

func rawWrite(fd uintptr, b []byte) (int, syscall.Errno) { return rawCall(syscall.SYS_SENDTO, fd, b) }

func rawCall(trap, fd uintptr, b []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)), 0, 0, 0)
	return max(int(n), 0), errno
}
