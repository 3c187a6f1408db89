package wire

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"

	"github.com/coder/websocket"
)

// upgrade is websocket.Dial with a Conn as its result, whose frames may hold limit bytes. The HTTP client's
// connection may be TLS, a proxy's tunnel or any other net.Conn.
func upgrade(ctx context.Context, url string, limit int, options websocket.DialOptions) (Conn, *http.Response, error) {
	var stream net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { stream = info.Conn }})
	ws, response, err := websocket.Dial(ctx, url, &options)
	if err != nil {
		return nil, response, err
	}
	return newWebSocketConn(ws, socketUnder(stream), stream.LocalAddr(), limit), response, nil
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
