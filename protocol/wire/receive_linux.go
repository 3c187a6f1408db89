//go:build !race

package wire

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// receive reads from a socket that never blocks. An ordinary read goes through the kernel's file layer, and wakes the
// runtime's monitor thread in case it blocks; among thousands of connections the two cost a tenth of the CPU.
func receive(socket uintptr, into []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, socket, uintptr(unsafe.Pointer(unsafe.SliceData(into))),
		uintptr(len(into)), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
