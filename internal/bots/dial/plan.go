// Package dial decides how each bot of a run reaches the server: with which credentials, from and to which
// address, and over what kind of link. docs/network.md is its manual.
package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/base/proxy"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// Config is what the user asks for. The zero value connects as a plain wire.Dialer does.
type Config struct {
	// URL is the server's, and may hold placeholders. Empty means the address that each bot is started with.
	URL string
	// GameWire says that such an address is a tcp:// one. It counts only without a URL.
	GameWire bool
	// Header goes with each upgrade. Its values may hold placeholders.
	Header http.Header
	// Credentials, if set, has a row for each bot, whose columns are placeholders too.
	Credentials *File
	TLS         *tls.Config
	// LocalIPs are source addresses, which the bots take in turn.
	LocalIPs []net.IP
	Links    []link.Spec
	// BotNumber, if set, gives the number of the bot at an index, for bots that are numbered across processes. The
	// number is {bot}, and picks the row of credentials.
	BotNumber func(index int) int
	// Lookup resolves a name. Nil means the system's resolver.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Plan is a checked Config. It does not change, so it serves any number of runs.
type Plan struct {
	config      Config
	credentials *credentials // nil without a file
	// shownURL and shownProxy hold no secret.
	shownURL, shownProxy string
}

// New checks all that can be checked before the number of bots is known. Its errors name flags, and repeat no secret.
func New(config Config) (*Plan, error) {
	if config.Lookup == nil {
		config.Lookup = net.DefaultResolver.LookupNetIP
	}
	config.URL = strings.TrimSpace(config.URL)
	secret.Add(secret.OfTyped(config.URL)...)
	secret.Add(secret.OfHeader(config.Header)...)
	p := &Plan{config: config}
	headerValues := slices.Concat(slices.Collect(maps.Values(config.Header))...)
	placeholders, err := placeholdersIn(append(headerValues, config.URL)...)
	if err != nil {
		return nil, err
	}
	if file := config.Credentials; file != nil {
		p.credentials, err = file.parse(placeholders)
	} else if at := slices.IndexFunc(placeholders, needsColumn); at >= 0 {
		err = fmt.Errorf("nothing fills {%s}: without --credentials there are only {bot} and {name}", placeholders[at])
	}
	if err := cmp.Or(err, p.checkRow(0)); err != nil {
		return nil, err
	}
	return p, p.checkTarget()
}

// urlParts finds the host and the path of a URL that url.Parse would refuse for its placeholders.
var urlParts = regexp.MustCompile(`^([^:/?#]*://)(?:[^/?#]*@)?([^/?#]*)([^?#]*)`)

// checkTarget tries out the first bot's URL and header, and works out the URL that may be shown.
func (p *Plan) checkTarget() error {
	first := p.identity(0, namePlaceholder)
	if p.config.URL == "" {
		loopback, _ := wire.ParseAddress("ws://localhost")
		return cmp.Or(p.checkWire(p.config.GameWire), p.dialer(first).Validate(loopback))
	}
	parts := urlParts.FindStringSubmatch(p.config.URL)
	if parts != nil {
		inHost, _ := placeholdersIn(parts[1] + parts[2]) // New has checked the whole URL
		isColumn := func(key string) bool { return slices.Contains(first.columns, key) }
		if at := slices.IndexFunc(inHost, isColumn); at >= 0 {
			return fmt.Errorf("{%s} cannot stand in the URL's host, which is public: "+
				"it goes to DNS and into every report", inHost[at])
		}
	}
	address, err := p.address(first, wire.Address{})
	if err != nil {
		return err
	}
	if err := p.checkWire(address.Encoding() == protocol.MessagePack); err != nil {
		return err
	}
	if parts == nil {
		return errors.New("the URL is malformed")
	}
	shown, err := wire.ParseAddress(fill(parts[1]+parts[2], first.value) + parts[3])
	if err != nil {
		return err
	}
	p.shownURL = shown.String()
	if server, err := url.Parse(p.shownURL); err == nil {
		if via, _ := proxy.For(server); via != nil { // Validate reports a malformed one
			p.shownProxy = via.String()
		}
	}
	return p.dialer(first).Validate(address)
}

// checkWire refuses what the game's wire would drop.
func (p *Plan) checkWire(gameWire bool) error {
	switch {
	case gameWire && len(p.config.Header) > 0:
		return errors.New("--header is for ws:// and wss://; the game's wire has no headers")
	case gameWire && p.credentials != nil:
		return errors.New("--credentials is for ws:// and wss://; the game's wire has no login")
	}
	return nil
}

// URL is the server's URL with no secret in it: the user and query are left out, and the path keeps its
// placeholders. Bots are started with it, and the real one is put in as they dial. It is empty if the Config had none.
func (p *Plan) URL() string { return p.shownURL }

// checkRow reports whether there are credentials for the bot with that number.
func (p *Plan) checkRow(number int) error {
	switch c := p.credentials; {
	case c == nil:
	case number >= len(c.rows):
		return fmt.Errorf("--credentials: %s has too few rows: %d below its header, "+
			"and the run needs %d, one for each bot", c.path, len(c.rows), number+1)
	case c.rows[number].fault != nil:
		return fmt.Errorf("--credentials: %w", c.rows[number].fault)
	}
	return nil
}

// check reports whether there are credentials for so many bots.
func (p *Plan) check(bots int) error {
	highest := 0
	for index := 0; index < bots && p.credentials != nil; index++ {
		number := p.number(index)
		if number < len(p.credentials.rows) && p.credentials.rows[number].fault != nil {
			return p.checkRow(number)
		}
		highest = max(highest, number)
	}
	return p.checkRow(highest)
}

func (p *Plan) number(index int) int {
	if p.config.BotNumber != nil {
		return p.config.BotNumber(index)
	}
	return index
}

// Groups names the impaired groups.
func (p *Plan) Groups() []string {
	var names []string
	for _, spec := range p.config.Links {
		names = append(names, spec.Name)
	}
	return names
}

// Dialer returns how the bot with that number would connect, for a caller that manages its own connections. Links are
// not applied.
func (p *Plan) Dialer(number int, name string) (wire.Dialer, wire.Address, error) {
	if err := p.checkRow(number); err != nil {
		return wire.Dialer{}, wire.Address{}, err
	}
	id := p.identity(number, name)
	address, err := p.address(id, wire.Address{})
	return p.dialer(id), address, err
}

// identity is what the placeholders stand for on one connection.
type identity struct {
	number  int
	name    string
	columns []string
	cells   []string
	jar     *cookiejar.Jar
}

// identity needs a number that check has allowed.
func (p *Plan) identity(number int, name string) identity {
	id := identity{number: number, name: name}
	id.jar, _ = cookiejar.New(nil) // it never fails
	if p.credentials != nil {
		id.columns, id.cells = p.credentials.columns, p.credentials.rows[number].cells
	}
	return id
}

func (id identity) value(key string) string {
	if at := slices.Index(id.columns, key); at >= 0 {
		return id.cells[at]
	} else if key == botPlaceholder {
		return strconv.Itoa(id.number)
	}
	return id.name
}

func (p *Plan) address(id identity, started wire.Address) (wire.Address, error) {
	if p.config.URL == "" {
		return started, nil
	}
	return wire.ParseAddress(fill(p.config.URL, func(key string) string { return escapeForURL(id.value(key)) }))
}

func (p *Plan) dialer(id identity) wire.Dialer {
	dialer := wire.Dialer{TLS: p.config.TLS, Secrets: id.cells, Header: p.config.Header.Clone(), Jar: id.jar}
	for _, values := range dialer.Header {
		for i, value := range values {
			values[i] = fill(value, id.value)
		}
	}
	if ips := p.config.LocalIPs; len(ips) > 0 {
		dialer.LocalIP = ips[id.number%len(ips)]
	}
	return dialer
}
