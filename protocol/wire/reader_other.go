//go:build !unix

package wire

import "net"

// readyReader is nil here, so a connection holds a small buffer while it waits.
func readyReader(*net.TCPConn, *reader) func() (int, error) { return nil }
