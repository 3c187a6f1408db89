//go:build !linux

package wire

import "syscall"

// choosePortAtConnect has an effect only on Linux.
func choosePortAtConnect(_, _ string, _ syscall.RawConn) error { return nil }
