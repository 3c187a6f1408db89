package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/internal/engine"
)

const maxPEMBytes = 16 << 20

// networkFlags say how bots reach a server.
type networkFlags struct {
	ca, cert, key, credentials string
	insecure                   bool
	headers, localIPs, links   []string
	// flags are the command's, among which may be the embedded server's --wire.
	flags *pflag.FlagSet
	// botNumber, if set, numbers the bots across workers.
	botNumber func(index int) int
	// config is what the flags and their files hold. They are read once, since a file may be a pipe.
	config *dial.Config
}

func (f *networkFlags) add(flags *pflag.FlagSet) {
	f.flags = flags
	flags.StringArrayVar(&f.headers, "header", nil, "send `'NAME: VALUE'` with the WebSocket upgrade; it is never logged or saved. "+
		"Here and in the URL, {bot} and {name} stand for each bot's number and name (repeatable)")
	_ = flags.SetAnnotation("header", "secret", []string{"true"})
	flags.StringVar(&f.credentials, "credentials", "", "a CSV `FILE` with a row for each bot; {COLUMN} in the URL or a --header stands for its value")
	flags.StringVar(&f.ca, "ca", "", "for wss://, trust the certificates in this PEM `FILE`")
	flags.StringVar(&f.cert, "cert", "", "for wss://, show the client certificate in this PEM `FILE`")
	flags.StringVar(&f.key, "key", "", "the PEM `FILE` with the private key of --cert, if that file lacks it")
	flags.BoolVar(&f.insecure, "insecure", false, "for wss://, do not check the server's certificate")
	flags.StringSliceVar(&f.localIPs, "local-ips", nil, "spread the bots over these source `addresses`, for more ports than one has. "+
		"A proxy comes from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY")
	flags.StringArrayVar(&f.links, "net", nil, "give a share of the bots a bad link, by a `SPEC` such as 'share=10%,latency=150ms,jitter=40ms,rate=64KiB'; "+
		"also freeze=5s/1m, cut=2m, name=NAME and the presets "+strings.Join(link.Presets(), ", ")+" (repeatable)")
}

// apply sets up the connections of a spec that has its target, and takes the secrets out of the target's URL.
func (f *networkFlags) apply(spec *engine.Spec) error {
	if f.config == nil {
		config, err := f.read()
		if err != nil {
			return err
		}
		f.config = &config
	}
	config := *f.config
	config.URL, config.BotNumber = spec.Target.URL, f.botNumber
	if wire := f.flags.Lookup("wire"); wire != nil {
		config.GameWire = wire.Value.String() == "tcp"
	}
	plan, err := dial.New(config)
	if err != nil {
		return err
	}
	connections := plan.NewRun()
	spec.Target.URL, spec.SourceAddresses, spec.Admit = plan.URL(), len(config.LocalIPs), connections.Admit
	spec.Groups, spec.GroupOf = plan.Groups(), connections.GroupOf
	spec.Behaviours, spec.Observers = append(spec.Behaviours, connections.Attach), append(spec.Observers, connections.Observe)
	if config.TLS.GetClientCertificate != nil && !strings.HasPrefix(plan.URL(), "wss:") {
		spec.Warnings = append(spec.Warnings, "--cert is not used, because the server's URL is not wss://")
	}
	return nil
}

func (f *networkFlags) read() (config dial.Config, err error) {
	for _, name := range []string{"credentials", "cert", "key"} {
		if flag := f.flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return config, fmt.Errorf("--%s is empty, and needs the path of a file", name) // as from a variable that is not set
		}
	}
	if config.LocalIPs, err = parseEach("--local-ips", f.localIPs, parseLocalIP); err != nil {
		return config, err
	}
	if config.Header, err = parseHeaders(f.headers); err != nil {
		return config, err
	}
	if config.Links, err = link.ParseSpecs(f.links); err != nil {
		return config, fmt.Errorf("--net: %w", err)
	}
	if f.credentials != "" {
		if config.Credentials, err = dial.ReadFile(f.credentials); err != nil {
			return config, err
		}
	}
	config.TLS = &tls.Config{InsecureSkipVerify: f.insecure}
	return config, cmp.Or(f.readRoots(config.TLS), f.readCertificate(config.TLS))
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

// readPEM reads the file that a flag names.
func readPEM(flag, path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, fmt.Errorf("%s takes the path of a file, not its content", flag) // which an error would repeat
	}
	text, err := userfile.ReadText(userfile.Disk{}, path, maxPEMBytes)
	if _, binary := errors.AsType[*userfile.EncodingError](err); binary || (err == nil && !strings.Contains(text, "-----BEGIN")) {
		return nil, fmt.Errorf("%s: %s is not a PEM file; openssl converts DER and PKCS #12", flag, path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return []byte(text), nil
}

func (f *networkFlags) readRoots(config *tls.Config) error {
	if f.ca == "" {
		return nil
	}
	certificates, err := readPEM("--ca", f.ca)
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("--ca: %s has no PEM certificate", f.ca)
	}
	return err
}

var encryptedKey = regexp.MustCompile(`(?m)^(-----BEGIN |Proc-Type: 4,)ENCRYPTED`)

func (f *networkFlags) readCertificate(config *tls.Config) error {
	if f.cert == "" && f.key != "" {
		return errors.New("--key needs --cert")
	} else if f.cert == "" {
		return nil
	}
	chain, err := readPEM("--cert", f.cert)
	key := chain
	if err == nil && f.key != "" {
		key, err = readPEM("--key", f.key)
	}
	switch {
	case err != nil:
		return err
	case f.key == "" && !strings.Contains(string(key), "PRIVATE KEY-----"):
		return fmt.Errorf("--cert: %s has no private key, so it needs --key", f.cert)
	case encryptedKey.Match(key):
		return fmt.Errorf("--key: the key in %s has a passphrase; openssl pkey writes a copy without one", cmp.Or(f.key, f.cert))
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("--cert and --key: %w", err)
	}
	// Certificates would show it only to a server that names its issuer, and any other would say that none was sent.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	return nil
}
