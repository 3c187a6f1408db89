package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/check"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// The rates at which a check can tell a server's pace.
const minCheckTPS, maxCheckTPS = 1, 1000

type checkCommandFlags struct {
	stream  checkFlags
	network networkFlags
	output  outputFlags

	config   check.Config
	railTool string
}

func (a *app) checkCommand() *cobra.Command {
	f := checkCommandFlags{stream: checkFlags{gapWindow: reconcile.DefaultGapWindow}}
	cmd := &cobra.Command{
		Use:   "check URL",
		Short: "Does a server follow the manual, and if not, what is wrong?",
		Long: `Examine a server for about 220 ticks, and print one line for each rule of the manual:
passed, failed, or skipped with the reason. The rules are in the order in which a server is
built, so mend the first failure first. Without --actions, nothing in the world changes.

Exit codes: 0 no rule failed, 1 a rule failed, 2 nothing ran, 4 the server was not reached.`,
		Example: `  trainbot check ws://127.0.0.1:8080
  trainbot check ws://127.0.0.1:8080 --actions --out report
  trainbot check tcp://HOST:11564 --train-data train.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s := a.startSession("check", f.output)
			return s.end(s.check(cmd.Context(), &f, args))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.config.Actions, "actions", false, "also try each player request and its refusals, on a train and a track that the check adds and removes")
	flags.StringVar(&f.railTool, "rail-tool", "", "the `GUID` of the connect tool that --actions lays a track with")
	flags.Float64Var(&f.config.TicksPerSecond, "tps", protocol.TicksPerSecond, "the ticks per second that the server is meant to keep")
	flags.StringVar(&f.config.NamePrefix, "name-prefix", "check", "the clients are named PREFIX-0 to PREFIX-4, and a name is always the same player")
	inGroup(cmd, groupOutput, f.output.add)
	flags.Lookup("out").Usage = "write summary.json, summary.md, junit.xml and report.html to this `DIR`"
	inGroup(cmd, groupChecking, f.stream.addServerFacts)
	inGroup(cmd, groupConnection, func(flags *pflag.FlagSet) {
		// A check times the server, so it has no bad links.
		all := pflag.NewFlagSet("", pflag.ContinueOnError)
		all.SortFlags = false
		f.network.add(all)
		all.VisitAll(func(flag *pflag.Flag) {
			if flag.Name != "net" {
				flags.AddFlag(flag)
			}
		})
	})
	return cmd
}

func (s *session) check(ctx context.Context, f *checkCommandFlags, args []string) error {
	if len(args) != 1 {
		return errors.New("check takes one URL, such as ws://127.0.0.1:8080; trainbot serve starts a server to try it on")
	}
	if err := errors.Join(f.read(), f.aimAt(args[0])); err != nil {
		return err
	}
	if err := s.askToJoin(ctx, engine.Target{URL: f.config.Target}); err != nil {
		return err
	}
	s.console.Log("checking " + f.config.Target)
	s.total = check.Run(ctx, f.config)
	for _, warning := range s.total.Warnings {
		s.console.Warn(warning)
	}
	return nil
}

func (f *checkCommandFlags) read() error {
	if within := f.config.TicksPerSecond >= minCheckTPS && f.config.TicksPerSecond <= maxCheckTPS; !within {
		return fmt.Errorf("--tps must be from %d to %d", minCheckTPS, maxCheckTPS)
	}
	stream, err := f.stream.read()
	if f.config.TrainData, f.config.Skips = stream.data, stream.skips; err != nil || f.railTool == "" {
		return err
	}
	if f.config.RailTool, err = protocol.ParseGUID(f.railTool); err != nil {
		return fmt.Errorf("--rail-tool: %w", err)
	}
	return nil
}

// aimAt makes sure that every client has its credentials before the first connects.
func (f *checkCommandFlags) aimAt(url string) error {
	config, err := f.network.read()
	if err != nil {
		return err
	}
	config.URL = url
	plan, err := dial.New(config)
	if err != nil {
		return err
	}
	clients := f.config.Clients()
	if err := plan.NewRun().Admit(len(clients)); err != nil {
		return err
	}
	_, address, err := plan.Dialer(0, clients[0].Name)
	f.config.Target, f.config.Encoding, f.config.Dial = plan.URL(), address.Encoding(), check.Over(plan.Dialer)
	return err
}
