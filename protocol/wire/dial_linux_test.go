package wire_test

import (
	"context"
	"errors"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"example.com/trainbot/protocol/wire"
)

// A port that bind chose could serve neither a second peer nor a connection after a closed one.
func TestASourceAddressDoesNotReserveItsPort(t *testing.T) {
	const port = 47_311
	onePort := wire.Dialer{LocalIP: net.IPv4(127, 0, 0, 77)}
	onePort.Connect = func(ctx context.Context, dialer *net.Dialer, hostPort string) (net.Conn, error) {
		earlier := dialer.Control
		dialer.Control = func(network, address string, socket syscall.RawConn) (err error) {
			_ = socket.Control(func(fd uintptr) {
				both := uint32(port<<16 | port)
				err = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_LOCAL_PORT_RANGE, int(int32(both)))
			})
			return errors.Join(err, earlier(network, address, socket))
		}
		return dialer.DialContext(ctx, "tcp", hostPort)
	}
	for range 3 {
		at, accepted := listen(t, "tcp")
		conn, err := onePort.Dial(t.Context(), at)
		if errors.Is(err, unix.ENOPROTOOPT) {
			t.Skip("this kernel cannot narrow one socket's range of ports")
		}
		require.NoError(t, err)
		assert.Equal(t, "127.0.0.77:47311", conn.ClientAddr())
		_, _ = conn.Close(), (<-accepted).Close()
	}
}
