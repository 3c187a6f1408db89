package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
)

// GamePort is where the game listens unless told otherwise.
const GamePort = "11564"

const addressForms = "use ws://HOST:PORT or wss://HOST:PORT for the native wire, " +
	"or tcp://HOST:" + GamePort + " for the game's"

// Address is a checked server URL.
type Address struct{ url url.URL }

// ParseAddress reads a ws://, wss:// or tcp:// URL. http:// and https:// mean ws:// and wss://, and a missing port
// is the scheme's usual one. Its errors never repeat a password or a query.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		return Address{}, errors.New("the URL has no scheme: " + addressForms)
	}
	u, err := url.Parse(text)
	if err != nil {
		// The parser's error would quote a piece of it, such as the start of a password as a bad port.
		const advice = "check its port, and percent-encode any user and password in it"
		return Address{}, fmt.Errorf("the URL is malformed; %s: %s", advice, addressForms)
	}
	switch u.Scheme {
	case "http", "https":
		u.Scheme = strings.Replace(u.Scheme, "http", "ws", 1)
	case "ws", "wss", "tcp":
	default:
		return Address{}, fmt.Errorf("%s:// is not a known wire: %s", u.Scheme, addressForms)
	}
	if u.Hostname() == "" {
		return Address{}, errors.New("the URL has no host: " + addressForms)
	}
	if port := u.Port(); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return Address{}, fmt.Errorf("port %s is not from 0 to 65535", port)
		}
	} else if u.Scheme == "tcp" {
		u.Host = net.JoinHostPort(u.Hostname(), GamePort)
	}
	return Address{*u}, nil
}

// Encoding is the form of the frames on this address's wire.
func (a Address) Encoding() protocol.Encoding {
	if a.url.Scheme == "tcp" {
		return protocol.MessagePack
	}
	return protocol.CBOR
}

// String leaves out the user, password and query, which may hold tokens.
func (a Address) String() string {
	return secret.ShowURL(&a.url)
}

// HostPort is where a connection to the address goes.
func (a Address) HostPort() string {
	usual := "80"
	if a.url.Scheme == "wss" {
		usual = "443"
	}
	return net.JoinHostPort(a.url.Hostname(), cmp.Or(a.url.Port(), usual))
}
