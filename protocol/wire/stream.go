package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"

	"example.com/trainbot/internal/base/proxy"
)

// URL returns the whole URL, with its secrets.
func (a Address) URL() url.URL { return a.url }

// DialStream connects as Dial does, but stops short of the upgrade and of frames. It is for passing bytes on.
func (d Dialer) DialStream(ctx context.Context, address Address) (net.Conn, error) {
	via, err := proxy.For(&address.url)
	if err != nil {
		return nil, err
	}
	socket, err := d.openStream(ctx, address.HostPort(), via)
	if err != nil || address.url.Scheme != "wss" {
		return socket, err
	}
	config := cmp.Or(d.TLS, new(tls.Config)).Clone()
	config.ServerName = cmp.Or(config.ServerName, address.url.Hostname())
	secure := tls.Client(socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return secure, nil
}
