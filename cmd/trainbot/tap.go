package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/tap"
	"example.com/trainbot/internal/report/live"
)

type tapFlags struct {
	URL string `is:"argument url target" help:"the [URL] of the server"`

	Listen    string        `default:"127.0.0.1:0" help:"take clients at this [HOST:PORT]; port 0 picks one"`
	Duration  time.Duration `least:"0" help:"how long to run; 0 is until interrupted"`
	NoWitness bool          `help:"never join the server for a diff, so that no player is added to its save"`

	settings.Checks
	settings.KnownBugs
	_ config.Heading `help:"Checking"`

	StallAfter time.Duration `default:"5s" least:"1ms" help:"how long without a bundle is a stall"`

	_ config.Heading `help:"Connections"`

	Header []string `is:"secret" help:"send ['NAME: VALUE'] with the witness's upgrade, and a client's that lacks it"`
	settings.TLS

	joinFlags
	outputFlags
	runFlags
}

func (a *app) tapCommand() *cobra.Command {
	var f tapFlags
	return a.define(&cobra.Command{
		Use:   "tap URL",
		Short: "Stand between real clients and a server: whose fault is a desync?",
		Long: `Pass real clients on to a server, unchanged, and verify all that each is sent. The first
line of stdout is the URL to give them. Each connection is saved as session-N.tbrec, and a
client that stops, resyncs or leaves although its stream was right is named.`,
		Example: `  trainbot tap ws://game:8080 --listen 127.0.0.1:8081 --out playtest
  trainbot tap tcp://game:11564 --listen 0.0.0.0:11564 --train-data mods/vanilla --no-witness`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inSession(f.outputFlags, func(s *session) error { return s.tap(cmd.Context(), &f) })
		},
	}, &f)
}

func (f *tapFlags) config() (c tap.Config, err error) {
	host, port, err := net.SplitHostPort(f.Listen)
	switch {
	case f.URL == "":
		return c, errors.New("name the server's URL, as in trainbot tap ws://game:8080")
	case err != nil || strings.Contains(f.Listen, "/"):
		return c, errors.New("--listen takes HOST:PORT, such as 127.0.0.1:8081")
	}
	facts, err := f.Facts()
	known, ruleErr := f.KnownRules()
	connection := settings.Connection{Source: f.Source, Header: f.Header, TLS: f.TLS}
	asked, dialErr := connection.DialConfig()
	_, aimErr := settings.Aim(asked, f.URL)
	c.Listen, c.NoWitness = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), f.NoWitness
	c.Dialer.TLS, c.Dialer.Header = asked.TLS, asked.Header
	c.Spec = engine.Spec{
		Target: engine.Target{URL: f.URL}, Duration: f.Duration, Known: known,
		Group: client.GroupOptions{Skips: facts.Skips},
		Bot: client.Options{
			TrainData: facts.Data, OrderOnly: f.OrderOnly(), GapWindow: f.GapWindow, StallAfter: f.StallAfter,
		},
	}
	return c, cmp.Or(err, ruleErr, dialErr, aimErr)
}

const witnessWarning = "after a desync the witness joins, which adds a permanent player to the game's save; " +
	"--no-witness prevents that"

func (s *session) tap(ctx context.Context, f *tapFlags) error {
	c, err := f.config()
	if err == nil && c.Target.IsGame() && !f.NoWitness {
		c.Warnings = []string{witnessWarning}
		err = s.askToJoin(ctx, c.Target)
	}
	if err != nil {
		return err
	}
	connect(&c.Spec, s.console, s.output.Out)
	c.Hooks.Progress = func(r result.Result) {
		s.folder.Update(r)
		s.console.Show(live.Progress{Command: s.command, Result: r, Done: -1})
	}
	t, err := tap.Listen(c)
	if err != nil {
		return err
	}
	if f.JSON == "-" {
		s.console.Log(t.URL())
	} else if _, err := fmt.Fprintln(s.stdout, t.URL()); err != nil {
		return err
	}
	s.total = t.Run(ctx)
	return nil
}
