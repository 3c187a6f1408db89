//go:build !unix

package wire

import (
	"net"
	"syscall"
)

// readySocket is never set up here, so a connection holds a small buffer while it waits.
type readySocket struct{ raw syscall.RawConn }

func (*reader) watchSocket(*net.TCPConn) {}

func (r *reader) readWhenReady() (int, error) { return r.stream.Read(r.room(false)) }
