package settings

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

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
)

const maxPEMBytes = 16 << 20

// Connection says how a client reaches a server.
type Connection struct {
	config.Source
	_ config.Heading `help:"Connections"`

	Header []string    `is:"secret" help:"send ['NAME: VALUE'] with the WebSocket upgrade; it is never logged or"`
	_      config.More `help:"saved. Here and in the URL, {bot} and {name} stand for each bot's number and name"`

	Credentials string      `is:"input" help:"a CSV [FILE] with a row for each bot;"`
	_           config.More `help:"{COLUMN} in the URL or a --header stands for its value"`

	TLS

	LocalIPs []string    `is:"commas local" help:"spread the bots over these source [addresses], for more ports than"`
	_        config.More `help:"one has. A proxy comes from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY"`
}

// TLS is the settings for wss://.
type TLS struct {
	CA       string `is:"input" help:"for wss://, trust the certificates in this PEM [FILE]"`
	Cert     string `is:"input" help:"for wss://, show the client certificate in this PEM [FILE]"`
	Key      string `is:"input" needs:"cert" help:"the PEM [FILE] with the private key, if --cert lacks it"`
	Insecure bool   `help:"for wss://, do not check the server's certificate"`
}

// Network is a Connection that may be bad on purpose.
type Network struct {
	Connection
	_ config.Heading `help:"Connections"`

	Net []string    `is:"public" help:"give a share of the bots a bad link, by a [SPEC] such as"`
	_   config.More `help:"'share=10%,latency=150ms,jitter=40ms,rate=64KiB'; also freeze=5s/1m, cut=2m, name=NAME"`
	_   config.More `help:"and the presets 3g, 4g, flaky, satellite, slow-reader, wifi"`

	// BotNumber, if set, numbers the bots across workers.
	BotNumber func(index int) int
	// OwnDial leaves connecting to the bots' own options.
	OwnDial bool
	// read is what the settings and their files hold. They are read once, since a file may be a pipe.
	read *dial.Config
}

func (s *Network) readOnce() error {
	if s.read != nil {
		return nil
	}
	read, err := s.DialConfig()
	if err != nil {
		return err
	}
	if read.Links, err = link.ParseSpecs(s.Net); err != nil {
		return fmt.Errorf("--net: %w", err)
	}
	s.read = &read
	return nil
}

// connect sets up the connections of a spec that has its target, and takes the secrets out of the target's URL.
func (s *Network) connect(spec *engine.Spec) error {
	if err := s.readOnce(); err != nil || s.OwnDial {
		return err
	}
	asked := *s.read
	asked.GameWire, asked.BotNumber = spec.Target.Wire == "tcp", s.BotNumber
	plan, err := Aim(asked, spec.Target.URL)
	if err != nil {
		return err
	}
	spec.Connect(plan)
	spec.SourceAddresses = len(asked.LocalIPs)
	if s.Cert != "" && !strings.HasPrefix(plan.URL(), "wss:") {
		spec.Warnings = append(spec.Warnings, "--cert is not used, because the server's URL is not wss://")
	}
	return nil
}

var shellVariable = regexp.MustCompile(`\$\{(\w+)\}`)

// Aim plans the connections to a URL. It keeps a shell's ${NAME} from being blamed as a placeholder that nothing fills.
func Aim(asked dial.Config, url string) (*dial.Plan, error) {
	texts := map[string]string{"url": url, "header": fmt.Sprint(asked.Header)}
	for _, key := range []string{"url", "header"} {
		found := shellVariable.FindStringSubmatch(texts[key])
		if found != nil && asked.Credentials == nil && found[1] != "bot" && found[1] != "name" {
			return nil, fmt.Errorf("the %s has %s, and trainbot does not expand variables; "+
				"put the whole %[1]s in %[3]s", key, found[0], config.Variable(key))
		}
	}
	asked.URL = url
	return dial.New(asked)
}

// DialConfig reads the settings and their files. It has no URL yet.
func (s *Connection) DialConfig() (read dial.Config, err error) {
	for name, path := range map[string]string{"credentials": s.Credentials, "cert": s.Cert, "key": s.Key} {
		if path == "" && s.Given(name) { // as from a variable that is not set
			return read, fmt.Errorf("--%s is empty, and needs the path of a file", name)
		}
	}
	if read.LocalIPs, err = ParseEach("--local-ips", s.LocalIPs, parseLocalIP); err != nil {
		return read, err
	}
	if read.Header, err = parseHeaders(s.Header); err != nil {
		return read, err
	}
	if s.Credentials != "" {
		if read.Credentials, err = dial.ReadFile(s.Files("credentials"), s.Credentials); err != nil {
			return read, err
		}
	}
	read.TLS = &tls.Config{InsecureSkipVerify: s.Insecure}
	return read, cmp.Or(s.readRoots(read.TLS), s.readCertificate(read.TLS))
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

// readPEM reads the file that a setting names.
func (s *Connection) readPEM(name, path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, fmt.Errorf("--%s takes the path of a file, not its content", name) // which an error would repeat
	}
	text, err := userfile.ReadText(s.Files(name), path, maxPEMBytes)
	_, binary := errors.AsType[*userfile.EncodingError](err)
	if binary || (err == nil && !strings.Contains(text, "-----BEGIN")) {
		return nil, fmt.Errorf("--%s: %s is not a PEM file; openssl converts DER and PKCS #12", name, path)
	} else if err != nil {
		return nil, fmt.Errorf("--%s: %w", name, err)
	}
	return []byte(text), nil
}

func (s *Connection) readRoots(config *tls.Config) error {
	if s.CA == "" {
		return nil
	}
	certificates, err := s.readPEM("ca", s.CA)
	config.RootCAs = x509.NewCertPool()
	if err == nil && !config.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("--ca: %s has no PEM certificate", s.CA)
	}
	return err
}

var encryptedKey = regexp.MustCompile(`(?m)^(-----BEGIN |Proc-Type: 4,)ENCRYPTED`)

func (s *Connection) readCertificate(config *tls.Config) error {
	if s.Cert == "" {
		return nil
	}
	chain, err := s.readPEM("cert", s.Cert)
	key := chain
	if err == nil && s.Key != "" {
		key, err = s.readPEM("key", s.Key)
	}
	switch {
	case err != nil:
		return err
	case s.Key == "" && !strings.Contains(string(key), "PRIVATE KEY-----"):
		return fmt.Errorf("--cert: %s has no private key, so it needs --key", s.Cert)
	case encryptedKey.Match(key):
		return fmt.Errorf("--key: the key in %s has a passphrase; openssl pkey writes a copy without one",
			cmp.Or(s.Key, s.Cert))
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("--cert and --key: %w", err)
	}
	// Certificates would show it only to a server that names its issuer, and any other would say that none was sent.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &certificate, nil
	}
	return nil
}
