package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/run"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// networkFlags say how bots reach a server.
type networkFlags struct {
	ca                string
	insecure          bool
	headers, localIPs []string
}

func (f *networkFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.ca, "ca", "", "for wss://, trust the certificates in this PEM `FILE`")
	flags.BoolVar(&f.insecure, "insecure", false, "for wss://, do not check the server's certificate")
	flags.StringArrayVar(&f.headers, "header", nil, "send `'NAME: VALUE'` with the WebSocket upgrade; it is never logged or saved (repeatable)")
	flags.StringSliceVar(&f.localIPs, "local-ips", nil, "spread the bots over these source `addresses`, for more ports than one has")
}

// apply sets up the connections of a spec that has its target.
func (f *networkFlags) apply(spec *run.Spec) (err error) {
	var dialer wire.Dialer
	ips, err := parseEach("--local-ips", f.localIPs, parseLocalIP)
	if err != nil {
		return err
	}
	if dialer.Header, err = parseHeaders(f.headers); err != nil {
		return err
	}
	if address, err := wire.ParseAddress(spec.Target.URL); err == nil && address.Encoding() == protocol.MessagePack && len(dialer.Header) > 0 {
		return errors.New("--header is for ws:// and wss://; the game's wire has no headers")
	}
	dialer.TLS, err = f.tlsConfig()
	spec.SourceAddresses = len(ips)
	spec.Behaviours = append(spec.Behaviours, func(index int, options *client.Options) func() {
		dialer := dialer
		if len(ips) > 0 {
			dialer.LocalIP = ips[index%len(ips)]
		}
		options.Dial = dialer.Dial
		return nil
	})
	return err
}

func parseLocalIP(text string) (net.IP, error) {
	ip := net.ParseIP(strings.TrimSpace(text))
	if ip == nil {
		return nil, fmt.Errorf("%q is not an IP address", text)
	}
	probe, err := net.ListenUDP("udp", &net.UDPAddr{IP: ip})
	if err != nil {
		return nil, fmt.Errorf("%s is not an address of this machine", ip)
	}
	return ip, probe.Close()
}

var headerForm = regexp.MustCompile("^([0-9A-Za-z!#$%&'*+.^_`|~-]+) *:[ \t]*([^\x00-\x08\x0a-\x1f\x7f]*)$")

// parseHeaders never repeats a header in an error, since it may hold a token.
func parseHeaders(texts []string) (http.Header, error) {
	header := http.Header{}
	for i, text := range texts {
		parts := headerForm.FindStringSubmatch(strings.TrimSpace(text))
		if parts == nil {
			return nil, fmt.Errorf("--header number %d is not 'NAME: VALUE' on one line", i+1)
		}
		header.Add(parts[1], parts[2])
	}
	return header, nil
}

func (f *networkFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: f.insecure}
	if f.ca == "" {
		return config, nil
	}
	certificates, err := os.ReadFile(f.ca)
	if err != nil {
		return nil, fmt.Errorf("--ca: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("--ca: %s has no PEM certificate", f.ca)
	}
	return config, nil
}
