package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/base/proxy"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
)

// maxAnswerHeaderBytes bounds the header of the answer to an upgrade.
const maxAnswerHeaderBytes = 256 << 10

// Dialer opens client connections. The zero value is ready for use. It goes through the proxy that HTTP_PROXY names
// for ws://, HTTPS_PROXY for wss://, or else ALL_PROXY, unless the server is on loopback or in NO_PROXY.
type Dialer struct {
	// LocalIP is the source address. Nil lets the system choose.
	LocalIP net.IP
	// TLS configures wss://. Nil trusts the system's roots.
	TLS *tls.Config
	// Header goes with the WebSocket upgrade request, and appears in no error. Host replaces the URL's host in the
	// request, and the values of Sec-WebSocket-Protocol are offered after Subprotocol.
	Header http.Header
	// Jar, if set, keeps the cookies of each answer to an upgrade, by which a load balancer sends a client back to
	// its server. Their values are secrets.
	Jar http.CookieJar
	// MaxFrameBytes bounds a frame from the server. Zero means protocol.MaxMessageBytes.
	MaxFrameBytes int
	// Secrets are hidden in errors, even where the server repeats them. So are the values of Header and the URL's
	// user, password and query. From the first Dial on, that holds for every connection of the process.
	Secrets []string
	// Connect opens the TCP connection, to the server or to its proxy, with a net.Dialer that it may change. It may
	// wrap the result, and must if it keeps it, since Park replaces a bare socket. Nil means that dialer's DialContext.
	Connect func(ctx context.Context, dialer *net.Dialer, hostPort string) (net.Conn, error)
}

// Validate reports what would make every Dial to address fail: a header that cannot be sent, or a malformed proxy
// variable. It makes no connection.
func (d Dialer) Validate(address Address) error {
	_, headerErr := upgradeOptions(d.Header)
	_, proxyErr := proxy.For(&address.url)
	return cmp.Or(headerErr, proxyErr)
}

// Dial connects to a server. The context bounds only the dialling. An HTTP answer other than the upgrade is a
// *RefusedError.
func (d Dialer) Dial(ctx context.Context, address Address) (Conn, error) {
	via, err := proxy.For(&address.url)
	if err != nil {
		return nil, err
	}
	d.MaxFrameBytes = cmp.Or(d.MaxFrameBytes, protocol.MaxMessageBytes)
	secret.AddSent(slices.Concat(d.Secrets, secret.OfHeader(d.Header), secret.OfURL(&address.url))...)
	if via != nil {
		secret.AddSent(secret.OfURL(via.URL)...)
	}
	socket, err := d.openStream(ctx, address.HostPort(), via)
	if err != nil {
		return nil, err
	}
	if address.Encoding() == protocol.MessagePack {
		conn := newTCPConn(socket, socket.LocalAddr(), d.MaxFrameBytes)
		conn.allowParking()
		return conn, nil
	}
	conn, err := d.openWebSocket(ctx, socket, address)
	if err != nil {
		_ = socket.Close()
	}
	return conn, err
}

// openStream returns a connection whose bytes reach hostPort.
func (d Dialer) openStream(ctx context.Context, hostPort string, via *proxy.Proxy) (net.Conn, error) {
	if via == nil {
		return d.openSocket(ctx, hostPort)
	}
	socket, err := d.openSocket(ctx, via.URL.Host)
	if err != nil {
		return nil, fmt.Errorf("the proxy %s: %w", via, err)
	}
	interrupt := context.AfterFunc(ctx, func() { _ = socket.Close() })
	tunnel, answer, err := via.Tunnel(ctx, socket, hostPort, d.TLS)
	if answer != nil {
		_ = socket.SetReadDeadline(time.Now().Add(proxyBodyWait))
		refusal := newRefusal(answer)
		refusal.ByProxy, err = true, refusal
	} else if err != nil {
		err = fmt.Errorf("the proxy %s: %w", via, secret.HideIn(err))
	}
	if !interrupt() && answer == nil {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return tunnel, nil
}

func (d Dialer) openSocket(ctx context.Context, hostPort string) (net.Conn, error) {
	var dialer net.Dialer
	if d.LocalIP != nil {
		dialer.LocalAddr, dialer.Control = &net.TCPAddr{IP: d.LocalIP}, choosePortAtConnect
	}
	if d.Connect != nil {
		return d.Connect(ctx, &dialer, hostPort)
	}
	return network.Dial(&dialer, ctx, "tcp", hostPort)
}

func (d Dialer) openWebSocket(ctx context.Context, socket net.Conn, address Address) (Conn, error) {
	options, err := upgradeOptions(d.Header)
	if err != nil {
		return nil, err
	}
	options.HTTPClient = &http.Client{
		Jar: d.Jar,
		Transport: &http.Transport{
			TLSClientConfig: d.TLS, MaxResponseHeaderBytes: maxAnswerHeaderBytes,
			DialContext: func(context.Context, string, string) (net.Conn, error) { return socket, nil },
		},
		// A redirect would take the headers, and the load, to a host that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	conn, answer, err := upgrade(ctx, address.url.String(), d.MaxFrameBytes, options)
	if answer != nil && d.Jar != nil {
		for _, cookie := range answer.Cookies() {
			secret.Add(cookie.Value)
		}
	}
	switch {
	case err == nil:
		return conn, nil
	case answer != nil && answer.StatusCode != http.StatusSwitchingProtocols:
		return nil, newRefusal(answer)
	}
	// A url.Error quotes the whole URL, tokens and all.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return nil, secret.HideIn(err)
}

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
