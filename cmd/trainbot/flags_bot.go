package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// botFlags are those of every command that starts bots.
type botFlags struct {
	checkFlags
	options           client.Options
	onDesync, ca      string
	insecure          bool
	headers, localIPs []string
}

func (f *botFlags) add(cmd *cobra.Command) {
	f.checkFlags.add(cmd)
	flags, o := cmd.Flags(), &f.options
	flags.Uint64Var(&o.Seed, "seed", 1, "the seed of everything random")
	flags.StringVar(&o.Name, "name-prefix", client.DefaultName, "bots are named PREFIX-0, PREFIX-1 and so on, and a name is always the same player")
	choiceFlag(cmd, &f.onDesync, "on-desync", "what a bot does after a desync", "resync", "stop")
	flags.DurationVar(&o.StallAfter, "stall-after", client.DefaultStallAfter, "how long without a bundle is a stall")
	flags.DurationVar(&o.JoinTimeout, "join-timeout", client.DefaultJoinTimeout, "how long a bot's first join may take before it is an outage")
	flags.DurationVar(&o.MaxOutage, "max-outage", client.DefaultMaxOutage, "how long a later rejoin may take before it is an outage")
	flags.DurationVar(&o.RequestTimeout, "request-timeout", client.DefaultRequestTimeout, "how long a handshake or a request may take")
	flags.StringVar(&f.ca, "ca", "", "for wss://, trust the certificates in this PEM `FILE`")
	flags.BoolVar(&f.insecure, "insecure", false, "for wss://, do not check the server's certificate")
	flags.StringArrayVar(&f.headers, "header", nil, "send `'NAME: VALUE'` with the WebSocket upgrade; it is never logged or saved (repeatable)")
	flags.StringSliceVar(&f.localIPs, "local-ips", nil, "spread the bots over these source `addresses`, for more ports than one has")
}

// config has no address yet.
func (f *botFlags) config() (swarm.Config, error) {
	checks, err := f.read()
	if err != nil {
		return swarm.Config{}, err
	}
	config := swarm.Config{Bot: f.options, Group: client.GroupOptions{Skips: checks.skips}}
	o := &config.Bot
	o.TrainData, o.OrderOnly, o.GapWindow, o.StopOnDesync = checks.data, checks.orderOnly, f.gapWindow, f.onDesync == "stop"
	if min(o.StallAfter, o.JoinTimeout, o.MaxOutage, o.RequestTimeout) <= 0 {
		return config, errors.New("--stall-after, --join-timeout, --max-outage and --request-timeout must be above zero")
	}
	if config.LocalIPs, err = parseEach("--local-ips", f.localIPs, parseLocalIP); err != nil {
		return config, err
	}
	if config.Dialer.Header, err = parseHeaders(f.headers); err != nil {
		return config, err
	}
	config.Dialer.TLS, err = f.tlsConfig()
	return config, err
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

func (f *botFlags) tlsConfig() (*tls.Config, error) {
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

const savesWarning = "each bot's identity, and the witness's, adds a permanent player to the game's save (reruns with the same " +
	"--name-prefix add none); on a migrated save the owner must join first, or a bot inherits their player"

// aim points bots at somebody's server, and returns what the user must know before they join.
func aim(config *swarm.Config, url string) (warnings []string, err error) {
	address, err := wire.ParseAddress(url)
	if err != nil {
		return nil, err
	}
	if config.Address = url; address.Encoding() != protocol.MessagePack {
		return nil, nil
	}
	if config.Bot.TrainData == nil && !config.Bot.OrderOnly {
		return nil, errors.New("tcp:// needs --train-data, because the game's wire does not carry it. The file is " +
			"mods/<mod>/master/train.json in the server's data folder; --verify order needs none")
	}
	if len(config.Dialer.Header) > 0 {
		return nil, errors.New("--header is for ws:// and wss://; the game's wire has no headers")
	}
	return []string{savesWarning}, nil
}

// attach sends a swarm's news to the console, and its recordings to the folder that the flags name.
func attach(config *swarm.Config, console *report.Console, output outputFlags) {
	config.OutDir, config.RecordExpected = cmp.Or(output.out, defaultOutDir), output.out != ""
	config.OnIncident, config.OnWarning = console.Incident, console.Warn
}

func dataWarnings(config swarm.Config) []string {
	if config.Bot.TrainData == nil || config.Bot.OrderOnly {
		return nil
	}
	return config.Bot.TrainData.Warnings()
}

func inTicks(d time.Duration) int { return int(min(d/(time.Second/protocol.TicksPerSecond), 1<<30)) }
