package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/check"
)

type checkFlags struct {
	URL string `is:"argument url target" help:"the [URL] of the server"`
	settings.Started

	Actions bool        `help:"also try each player request and its refusals,"`
	_       config.More `help:"on a train and a track that the check adds and removes"`

	RailTool string  `help:"the [GUID] of the connect tool that --actions lays a track with"`
	TPS      float64 `default:"20" least:"1" most:"1000" help:"the ticks per second that the server is meant to keep"`

	NamePrefix string      `default:"check" help:"the clients are named PREFIX-0 to PREFIX-4,"`
	_          config.More `help:"and a name is always the same player"`

	outputFlags
	settings.ServerFacts
	settings.KnownBugs
	settings.Connection // a check times the server, so it has no bad links
	runFlags
	joinFlags
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := a.define(&cobra.Command{
		Use:   "check [URL]",
		Short: "Does a server follow the manual, and if not, what is wrong?",
		Long: `Examine a server for about 220 ticks, and print one line for each rule of the manual:
passed, failed, or skipped with the reason. The rules are in the order in which a server is
built, so mend the first failure first. Without --actions, nothing in the world changes.

Exit codes: 0 no rule failed, 1 a rule failed, 2 nothing ran, 4 the server was not reached.`,
		Example: `  trainbot check ws://127.0.0.1:8080
  trainbot check ws://127.0.0.1:8080 --actions --out report
  trainbot check --server-cmd './my-server --port 0'
  trainbot check tcp://HOST:11564 --train-data train.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || f.URL+f.ServerCmd == "" {
				return errors.New("check takes one URL, such as ws://127.0.0.1:8080, or --server-cmd; " +
					"trainbot serve starts a server to try it on")
			}
			return a.inSession(f.outputFlags, func(s *session) error { return s.check(cmd.Context(), &f) })
		},
	}, &f)
	cmd.Flag("out").Usage = "write summary.json, summary.md, junit.xml and report.html to this `DIR`"
	return cmd
}

func (s *session) check(ctx context.Context, f *checkFlags) error {
	asked, err := f.read()
	plan, aimErr := f.aim(&asked, f.URL)
	known, ruleErr := f.KnownRules()
	defer s.total.AcceptInChecks(known)
	if err := errors.Join(err, aimErr, ruleErr); err != nil {
		return err
	}
	if f.Command().Text != "" {
		return s.checkStarted(ctx, f, asked, plan)
	}
	if err := s.askToJoin(ctx, engine.Target{URL: asked.Target}); err != nil {
		return err
	}
	s.examine(ctx, asked)
	return nil
}

func (s *session) examine(ctx context.Context, asked check.Config) {
	s.console.Log("checking " + asked.Target)
	s.total = check.Run(ctx, asked)
	for _, warning := range s.total.Warnings {
		s.console.Warn(warning)
	}
}

// checkStarted examines a command's server in real time, and then two more that are stepped.
func (s *session) checkStarted(ctx context.Context, f *checkFlags, asked check.Config, plan *dial.Plan) error {
	command := f.Command()
	server, err := command.Start(ctx, plan.URL())
	if err != nil {
		return err
	}
	if _, err := f.aim(&asked, cmp.Or(f.URL, server.URL)); err != nil {
		server.Stop()
		return err
	}
	s.examine(ctx, asked)
	s.total.Target, s.total.Program = result.TargetCommand, secret.Program(command.Text)
	if how := server.Crash(); how != "" {
		s.total.Warnings = append(s.total.Warnings, "the server crashed ("+how+")")
	}
	s.serverOutput = server.Stop()

	command.OnOutput = func(stepped []byte) { s.serverOutput = append(s.serverOutput, stepped...) }
	spec := engine.Spec{
		Target: engine.Target{Command: command}, Group: client.GroupOptions{Skips: asked.Skips},
		Bot: client.Options{Name: asked.NamePrefix, TrainData: asked.TrainData, OrderOnly: s.total.Data == nil},
	}
	spec.Connect(plan)
	s.total.Checks = append(s.total.Checks, check.Step(ctx, spec, s.total.Checks))
	if s.total.Checks.Count(result.RuleFailed) > 0 {
		s.keepServerOutput(s.command)
	}
	return nil
}

func (f *checkFlags) read() (check.Config, error) {
	facts, err := f.Facts()
	if unmodelled := facts.Data.Unmodelled(); unmodelled != nil {
		err = fmt.Errorf("--train-data: %w, and check runs without --train-data", unmodelled)
	}
	tool, toolErr := settings.ParseRailTool(f.RailTool)
	return check.Config{
		Actions: f.Actions, RailTool: tool, TicksPerSecond: f.TPS, NamePrefix: f.NamePrefix,
		TrainData: facts.Data, Skips: facts.Skips,
	}, cmp.Or(err, toolErr)
}

// aim makes sure that every client has its credentials before the first connects.
func (f *checkFlags) aim(asked *check.Config, url string) (*dial.Plan, error) {
	connection, err := f.DialConfig()
	if err != nil {
		return nil, err
	}
	plan, err := settings.Aim(connection, url)
	if err != nil {
		return nil, err
	}
	clients := asked.Clients()
	if err := plan.NewRun().Admit(len(clients)); err != nil || url == "" {
		return plan, err
	}
	_, address, err := plan.Dialer(0, clients[0].Name)
	asked.Target, asked.Encoding, asked.Dial = plan.URL(), address.Encoding(), check.Over(plan.Dialer)
	return plan, err
}
