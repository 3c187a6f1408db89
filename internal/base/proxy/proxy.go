// Package proxy reads the usual proxy variables, and opens tunnels through HTTP and SOCKS proxies.
package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"
)

// maxAnswerBytes bounds what is read of a proxy's answer to CONNECT.
const maxAnswerBytes = 64 << 10

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// Proxy is a proxy that the environment names.
type Proxy struct {
	// Variable is the name under which it was found.
	Variable string
	URL      *url.URL
}

// For returns the proxy for a server, or nil. As in Go's HTTP client, localhost and loopback addresses have none.
func For(server *url.URL) (*Proxy, error) {
	config := httpproxy.FromEnvironment()
	// An HTTP proxy is for the web, so only all_proxy, which httpproxy does not know, applies to the game's wire.
	scheme, variable, text := "http", "", ""
	switch server.Scheme {
	case "ws":
		variable, text = "http_proxy", config.HTTPProxy
	case "wss":
		scheme, variable, text = "https", "https_proxy", config.HTTPSProxy
	}
	if strings.TrimSpace(text) == "" {
		variable, text = "all_proxy", cmp.Or(os.Getenv("all_proxy"), os.Getenv("ALL_PROXY"))
	}
	if os.Getenv(variable) == "" {
		variable = strings.ToUpper(variable)
	}
	// httpproxy takes a malformed proxy for none, which would send the bots past it. So it is only asked whether
	// this server has a proxy.
	exemptions := httpproxy.Config{HTTPProxy: "proxy", HTTPSProxy: "proxy", NoProxy: config.NoProxy}
	chosen, err := exemptions.ProxyFunc()(&url.URL{Scheme: scheme, Host: server.Host})
	if chosen == nil || strings.TrimSpace(text) == "" {
		return nil, err
	}
	return parse(variable, strings.TrimSpace(text))
}

func parse(variable, text string) (*Proxy, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, fmt.Errorf("%s is not an http://, https:// or socks5:// URL; percent-encode any password in it",
			variable)
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
	return &Proxy{variable, u}, nil
}

// String leaves out the user and password.
func (p *Proxy) String() string {
	return fmt.Sprintf("%s://%s (from %s)", p.URL.Scheme, p.URL.Host, p.Variable)
}

// Tunnel asks the proxy at the other end of socket for a tunnel to hostPort. If an HTTP proxy refuses, the error
// comes with its answer, whose body can be read until the caller closes socket. Closing it also interrupts Tunnel.
func (p *Proxy) Tunnel(
	ctx context.Context, socket net.Conn, hostPort string, trust *tls.Config,
) (net.Conn, *http.Response, error) {
	switch p.URL.Scheme {
	case "http":
		return p.connect(socket, hostPort)
	case "https":
		// The client certificate is for the server alone.
		config := &tls.Config{ServerName: p.URL.Hostname()}
		if trust != nil {
			config.RootCAs, config.InsecureSkipVerify = trust.RootCAs, trust.InsecureSkipVerify
		}
		return p.connect(tls.Client(socket, config), hostPort)
	}
	dialer, err := socks.FromURL(p.URL, opened{socket})
	if err == nil {
		_, err = dialer.(socks.ContextDialer).DialContext(ctx, "tcp", hostPort)
	}
	return socket, nil, err
}

// opened hands the SOCKS client a socket that is already connected.
type opened struct{ socket net.Conn }

func (o opened) Dial(_, _ string) (net.Conn, error) { return o.socket, nil }

// connect tunnels ws:// too, as RFC 6455 asks: http.Transport would send a plain GET, whose upgrade most proxies drop.
func (p *Proxy) connect(conn net.Conn, hostPort string) (net.Conn, *http.Response, error) {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: hostPort}, Host: hostPort, Header: http.Header{},
	}
	if user := p.URL.User; user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return nil, nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxAnswerBytes))
	answer, err := http.ReadResponse(reader, request)
	switch {
	case err != nil:
		return nil, nil, err
	case answer.StatusCode/100 != 2:
		return nil, answer, errors.New("no tunnel was opened")
	case reader.Buffered() > 0:
		return nil, nil, errors.New("data came through the tunnel before any was sent")
	}
	return conn, nil, nil
}
