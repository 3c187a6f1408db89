// Package loopback keeps web pages away from what listens on this machine alone. A page can point its own name at
// 127.0.0.1, but the browser then sends that name as the Host.
package loopback

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const refusal = "this port is on loopback, and answers only the Host localhost or a loopback address"

// IsHost reports whether a host, given without a port, is this machine whatever DNS says.
func IsHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && ip.IsLoopback())
}

// Only refuses the requests whose Host is not loopback.
func Only(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsHost((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, refusal, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Guard applies Only if the address that is listened on is loopback. Any other is open to the network on purpose,
// under names that cannot be known here.
func Guard(listensOn net.Addr, next http.Handler) http.Handler {
	if tcp, is := listensOn.(*net.TCPAddr); is && !tcp.IP.IsLoopback() {
		return next
	}
	return Only(next)
}
