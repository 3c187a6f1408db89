package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"

	"github.com/coder/websocket"
)

// upgrade is websocket.Dial with a Conn as its result, whose frames may hold limit bytes. The HTTP client's
// connection may be TLS, a proxy's tunnel or any other net.Conn.
func upgrade(ctx context.Context, url string, limit int, options websocket.DialOptions) (Conn, *http.Response, error) {
	var stream net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { stream = info.Conn }}
	ctx = httptrace.WithClientTrace(ctx, trace)
	client := *cmp.Or(options.HTTPClient, http.DefaultClient)
	keeper := &bodyKeeper{transport: cmp.Or(client.Transport, http.DefaultTransport)}
	client.Transport, options.HTTPClient = keeper, &client
	ws, response, err := websocket.Dial(ctx, url, &options)
	if err != nil {
		return nil, response, err
	}
	// The library has checked the handshake. Closing its Conn frees its buffers and leaves the stream open.
	keeper.kept = true
	_ = ws.CloseNow()
	return newWebSocketClient(stream, keeper.ReadWriteCloser, limit), response, nil
}

// bodyKeeper stands between coder/websocket and the body of the response that switches protocols. That body starts
// with any frames that were read together with the response.
type bodyKeeper struct {
	io.ReadWriteCloser
	transport http.RoundTripper
	kept      bool
}

func (k *bodyKeeper) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := k.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if body, switched := response.Body.(io.ReadWriteCloser); switched {
		k.ReadWriteCloser, response.Body = body, k
	}
	return response, nil
}

func (k *bodyKeeper) Close() error {
	if k.kept {
		return nil
	}
	return k.ReadWriteCloser.Close()
}

// socketUnder is the connection below any layers of TLS.
func socketUnder(stream net.Conn) net.Conn {
	for {
		secure, ok := stream.(*tls.Conn)
		if !ok {
			return stream
		}
		stream = secure.NetConn()
	}
}
